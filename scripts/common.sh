# What the scripts share: the Debian 12 packages of each part, and how to install and build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${CAIRN_BUILD:-$root/build}

core_packages=(
  ninja-build libbz2-dev libcairo2-dev libceres-dev libcli11-dev libeigen3-dev
  libembree-dev libfmt-dev libhwy-dev liblz4-dev liblzf-dev libsqlite3-dev libtbb-dev
  libyaml-cpp-dev libzstd-dev nlohmann-json3-dev pkgconf robin-map-dev zlib1g-dev fonts-dejavu-core
  esbuild libgeographiclib-dev libjs-three libnanoflann-dev libpcap-dev
)
optional_packages=(
  libtorch-dev libopenblas-dev libopencv-{calib3d,imgcodecs,video}-dev libopen3d-dev
  libroscpp-dev libtopic-tools-dev lib{diagnostic,nav,sensor,tf2,visualization}-msgs-dev
  cyclonedds-dev cyclonedds-tools pybind11-dev python3-dev python3-numpy
)
test_packages=(
  libgtest-dev libgmock-dev librapidcheck-dev libfastrtps-dev lz4 zstd
  chromium chromium-driver xvfb libgl1-mesa-dri libglx-mesa0
  python3-{distributed,open3d,pil,rosbag,roslaunch,roslz4,rosmaster,rospy,scipy,selenium,yaml}
  python3-{diagnostic,geometry,nav,sensor,std,tf2,visualization}-msgs
)
benchmark_packages=(libbenchmark-dev libpcl-dev)
lint_packages=(clang-format-22 clang-tidy-22 flake8 git jq mypy python3-numpy)
sanitizer_packages=(clang-22 libclang-rt-22-dev)
arm64_packages=(jq qemu-user libgtest-dev)
packaging_packages=(dpkg-dev file git python3-{pip,pybind11,setuptools,venv,wheel})

# Installs those of the packages that are missing. Without apt, CMake says what it cannot find.
install() {
  command -v apt-get >/dev/null || return 0
  local missing=() package sudo=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  [ "$(id -u)" -eq 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# LASzip, which .laz files need. Debian 12 has none, so there it comes from conda-forge.
install_laszip() {
  [ ! -e "$build/laszip/lib/liblaszip.so.8" ] || return 0
  if apt-cache show liblaszip8 >/dev/null 2>&1; then
    install liblaszip8
  elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$build/laszip" --channel conda-forge --no-deps \
      laszip=3.4.3 >/dev/null
  else
    echo "Neither apt nor micromamba is here to give LASzip, so .laz will be refused" >&2
  fi
}

configure() { cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING "$@"; }

compile() { cmake --build "$build" --parallel "$(nproc)" "$@"; }
