<!-- Lets roslaunch find this folder on ROS_PACKAGE_PATH. There is nothing to build in it. -->
<package format="2">
  <name>cairn</name>
  <version>0.1.0</version>
  <description>Launch files for Cairn's nodes</description>
  <maintainer email="cairn@example.invalid">The Cairn authors</maintainer>
  <license>As Cairn</license>
</package>
