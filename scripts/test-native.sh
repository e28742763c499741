#!/usr/bin/env bash
# test-native.sh asan|tsan [doctest options]: builds the native tests under a sanitizer and runs them.
set -euo pipefail
declare -A sanitizers=([asan]=address,undefined [tsan]=thread)
out="build-$1"
cmake-js configure --log-level error --debug --out "$out" --CDSANITIZERS="${sanitizers[$1]}" >/dev/null
cmake --build "$out" --parallel "$(nproc)"
TSAN_OPTIONS="halt_on_error=1 suppressions=native/test/tsan.supp" "$out/native_tests" "${@:2}"
