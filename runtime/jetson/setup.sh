#!/usr/bin/env bash
# Installs edgeretina beside JetPack's TensorRT (JetPack 6 or 7), builds the engines and checks them.
# Usage: setup.sh [FOLDER]. Run it as the user who will run edgeretina, since the engines go into that user's cache.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
folder=${1:-$HOME/.local/share/edgeretina}
python=${PYTHON:-/usr/bin/python3}

fail() {
    echo "Error: $1" >&2
    exit 1
}

version=$("$python" -c 'import tensorrt; print(tensorrt.__version__)') ||
    fail "$python has no TensorRT. Run: sudo apt install nvidia-jetpack"
((${version%%.*} >= 10)) || fail "TensorRT $version is too old. Install JetPack 6.1 or later."

# Without the system's packages, the environment would hide TensorRT.
"$python" -m venv --system-site-packages "$folder" || fail "no environment was made. Run: sudo apt install python3-venv"

# JetPack 6 builds its own modules against NumPy 1, and a newer NumPy in the environment would break them.
keep=()
if "$python" -c 'import numpy; assert numpy.__version__.startswith("1.")' 2>/dev/null; then
    keep=("numpy<2")
fi
"$folder/bin/python" -m pip install --quiet --upgrade pip
"$folder/bin/python" -m pip install "$here/../..[tensorrt]" "${keep[@]}"
install -m 755 "$here/camera.sh" "$folder/bin/edgeretina-camera"

"$folder/bin/edgeretina" doctor --backend tensorrt
echo "Ready. The commands are in $folder/bin."
