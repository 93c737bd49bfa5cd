<!-- ros2 launch cairn.launch.xml topic:=/ouster/points [flags:="more flags of cairn ros2"] -->
<launch>
  <arg name="topic" default="/points"/>
  <arg name="flags" default=""/>
  <arg name="rviz" default="true"/>
  <executable cmd="exec cairn ros2 --topic $(var topic) $(var flags)" shell="true" output="screen"/>
  <executable if="$(var rviz)" cmd="rviz2 -d $(dirname)/ros2.rviz"/>
</launch>
