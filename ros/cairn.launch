<!-- roslaunch cairn cairn.launch topic:=/velodyne_points [flags:="more flags of cairn ros1"] -->
<launch>
  <arg name="topic" default="/points"/>
  <arg name="flags" default=""/>
  <arg name="rviz" default="true"/>
  <node name="cairn" pkg="cairn" type="ros1_node" args="--topic $(arg topic) $(arg flags)"
        output="screen" required="true"/>
  <node if="$(arg rviz)" name="rviz" pkg="rviz" type="rviz" args="-d $(dirname)/ros1.rviz"/>
</launch>
