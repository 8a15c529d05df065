# shellcheck shell=bash
# run_bench MODULE [ARGUMENT...]: builds, and runs a module of bench/. $root is the repository's root.

run_bench() {
  # shellcheck source=scripts/lib/packages.sh
  source "${root:?}/scripts/lib/packages.sh"
  # shellcheck source=scripts/lib/test_tools.sh
  source "$root/scripts/lib/test_tools.sh"
  (
    cd "$root" || exit
    install_build_tools
    install_packages "${test_packages[@]}"
    install_test_tools
    cmake --preset default -DNVML_INCLUDE_DIR="$(nvml_include_dir)" -DGPUMUSTER_TESTS=ON >&2
    build_preset default gpumuster gpumuster-node nvidia-ml
  )
  PYTHONPATH=$root:$root/tests exec /usr/bin/python3 -m "$@"
}
