<?xml version="1.0"?>
<!-- The source of arm.usda. The rule `source` holds the two together. -->
<robot name="arm">
  <link name="world"/>
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.05"/>
      <mass value="4"/>
      <inertia ixx="0.016667" iyy="0.016667" izz="0.026667" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="upper">
    <inertial>
      <origin xyz="0 0 0.2"/>
      <mass value="2"/>
      <inertia ixx="0.027267" iyy="0.027267" izz="0.0012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="fore">
    <inertial>
      <origin xyz="0 0 0.15"/>
      <mass value="1"/>
      <inertia ixx="0.007708" iyy="0.007708" izz="0.000417" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="camera">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.000061" iyy="0.000015" izz="0.000061" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="anchor" type="fixed">
    <parent link="world"/>
    <child link="base"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="upper"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96706" upper="2.96706" effort="0" velocity="0"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper"/>
    <child link="fore"/>
    <origin xyz="0 0 0.4"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0944" upper="2.0944" effort="0" velocity="0"/>
  </joint>
  <joint name="mount" type="fixed">
    <parent link="fore"/>
    <child link="camera"/>
    <origin xyz="0.05 0 0.28"/>
  </joint>
</robot>
