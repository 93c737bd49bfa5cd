# KITTI's odometry sequences. The defaults find both of these by themselves within some tens of
# metres; stating them makes them hold from the first scan.
sensor:
  # These scans are deskewed already. For KITTI's raw recordings, say clockwise.
  deskew: off
  # The HDL-64's known error of calibration.
  elevation_correction_deg: 0.205
