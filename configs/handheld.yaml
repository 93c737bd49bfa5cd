# A sensor that someone carries. The defaults work too; these leave out the carrier, and close
# shorter loops.
sensor:
  min_range_m: 1.0
map:
  min_node_spacing_m: 3
  max_node_spacing_m: 10
loop:
  min_travel_m: 40
