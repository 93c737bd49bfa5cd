#include "sim/simulator.h"

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cairn/error.h"

namespace cairn {
namespace {

using Eigen::Vector3f;
using Device = std::unique_ptr<RTCDeviceTy, decltype(&rtcReleaseDevice)>;
using Scene = std::unique_ptr<RTCSceneTy, decltype(&rtcReleaseScene)>;

void Check(RTCDevice device) {
  if (const RTCError error = rtcGetDeviceError(device); error != RTC_ERROR_NONE) {
    throw Error("Embree failed with code " + std::to_string(error), Error::Kind::kSystem);
  }
}

void Attach(RTCScene scene, RTCGeometry geometry, unsigned id) {
  rtcCommitGeometry(geometry);
  rtcAttachGeometryByID(scene, geometry, id);
  rtcReleaseGeometry(geometry);
}

Scene BuildScene(RTCDevice device, const Mesh& mesh) {
  Scene scene(rtcNewScene(device), rtcReleaseScene);
  RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
  auto* vertices = static_cast<Vector3f*>(
      rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                              sizeof(Vector3f), mesh.vertices.size()));
  auto* corners = static_cast<uint32_t*>(
      rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                              3 * sizeof(uint32_t), mesh.materials.size()));
  Check(device);
  std::copy(mesh.vertices.begin(), mesh.vertices.end(), vertices);
  std::iota(corners, corners + mesh.vertices.size(), 0);
  Attach(scene.get(), geometry, 0);
  rtcCommitScene(scene.get());
  Check(device);
  return scene;
}

// Shortens the ray to its first hit, if it has one.
void Intersect(RTCScene scene, RTCRayHit& ray) {
#if RTC_VERSION_MAJOR >= 4
  rtcIntersect1(scene, &ray);
#else
  RTCIntersectContext context{};
  rtcInitIntersectContext(&context);
  rtcIntersect1(scene, &context, &ray);
#endif
}

RTCRayHit MakeRay(const Vector3f& origin, const Vector3f& direction, float phase, float range_m) {
  RTCRayHit ray{};
  ray.ray = {origin.x(),
             origin.y(),
             origin.z(),
             0,
             direction.x(),
             direction.y(),
             direction.z(),
             phase + 0.5F,
             range_m,
             ~0U,
             0,
             0};
  ray.hit.geomID = ray.hit.instID[0] = RTC_INVALID_GEOMETRY_ID;
  return ray;
}

}  // namespace

struct Simulator::Scenes {
  Device device{rtcNewDevice(nullptr), rtcReleaseDevice};
  Scene fixed{nullptr, rtcReleaseScene};
  std::vector<Scene> movers;
};

Simulator::Simulator(World world) : world_(std::move(world)), scenes_(std::make_unique<Scenes>()) {
  RTCDevice device = scenes_->device.get();
  Check(device);
  scenes_->fixed = BuildScene(device, world_.fixed);
  world_.fixed.vertices = {};
  for (const Mover& mover : world_.movers) {
    scenes_->movers.push_back(BuildScene(device, mover.mesh));
  }
}

Simulator::~Simulator() = default;

std::optional<Simulator::Hit> Simulator::Cast(const Vector3f& origin, const Vector3f& direction,
                                              float range_m) const {
  RTCRayHit ray = MakeRay(origin, direction, 0, range_m);
  Intersect(scenes_->fixed.get(), ray);
  const RTCHit& hit = ray.hit;
  if (hit.geomID == RTC_INVALID_GEOMETRY_ID) return std::nullopt;
  const Vector3f normal = Vector3f(hit.Ng_x, hit.Ng_y, hit.Ng_z).normalized();
  return Hit{ray.ray.tfar, normal.dot(direction) < 0 ? normal : -normal,
             world_.fixed.materials[hit.primID]};
}

Scan Simulator::Sweep(const Lidar& lidar, const Trajectory& world_from_sensor, double time_s,
                      Random random) const {
  // Embree moves each instance evenly from the start of the sweep to its end.
  RTCDevice device = scenes_->device.get();
  const Scene traffic(rtcNewScene(device), rtcReleaseScene);
  for (size_t i = 0; i < world_.movers.size(); ++i) {
    RTCGeometry instance = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_INSTANCE);
    rtcSetGeometryInstancedScene(instance, scenes_->movers[i].get());
    rtcSetGeometryTimeStepCount(instance, 2);
    for (const int end : {0, 1}) {
      const Eigen::Matrix4f pose = world_.movers[i]
                                       .world_from_mover(time_s + (end - 0.5) * lidar.sweep_s)
                                       .matrix()
                                       .cast<float>();
      rtcSetGeometryTransform(instance, end, RTC_FORMAT_FLOAT4X4_COLUMN_MAJOR, pose.data());
    }
    Attach(traffic.get(), instance, i);
  }
  rtcCommitScene(traffic.get());
  Check(device);

  Scan scan;
  scan.time_s = time_s;
  Eigen::Isometry3f pose = Eigen::Isometry3f::Identity();
  float pose_phase = -1;
  for (const auto& [direction, phase] : lidar.rays) {
    if (phase != std::exchange(pose_phase, phase)) {
      pose = world_from_sensor(time_s + phase * lidar.sweep_s).cast<float>();
    }
    const Vector3f heading = pose.linear() * direction;
    RTCRayHit ray = MakeRay(pose.translation(), heading, phase, lidar.max_range_m);
    Intersect(scenes_->fixed.get(), ray);
    Intersect(traffic.get(), ray);
    const RTCHit& hit = ray.hit;
    if (hit.geomID == RTC_INVALID_GEOMETRY_ID) continue;
    const bool moving = hit.instID[0] != RTC_INVALID_GEOMETRY_ID;
    const Material& material =
        (moving ? world_.movers[hit.instID[0]].mesh : world_.fixed).materials[hit.primID];
    // A mover's normal is in its own frame, so it is taken to face the ray.
    const float facing =
        moving ? 1 : std::abs(Vector3f(hit.Ng_x, hit.Ng_y, hit.Ng_z).normalized().dot(heading));
    const float noise_m =
        std::hypot(lidar.range_noise_m, material.roughness_m / std::max(facing, 0.1F));
    scan.points.emplace_back(direction * (ray.ray.tfar + random.Normal(noise_m)));
    const float brightness = material.reflectance * (0.75F + 0.25F * facing);
    scan.intensities.push_back(std::clamp(brightness + random.Normal(0.04F), 0.F, 1.F));
    scan.labels.push_back(std::to_underlying(material.kind));
    if (lidar.sweep_s > 0) scan.point_times_s.push_back(phase * static_cast<float>(lidar.sweep_s));
  }
  return scan;
}

}  // namespace cairn
