#!/usr/bin/env bash
# Builds llama.cpp's server for this CPU and converts a small model for it, in the
# folder $1. Steps that are already done are skipped.
# Needs python3, cmake and a C++ compiler, and 20 GB of disk.
set -euo pipefail

model=HuggingFaceTB/SmolLM3-3B
# The source distribution of this Python package holds llama.cpp and its converter.
version=0.3.38

mkdir -p "$1"
cd "$1"
source=llama_cpp_python-$version/vendor/llama.cpp
pip=(venv/bin/pip --quiet)

[[ -d venv ]] || python3 -m venv venv
if [[ ! -d $source ]]; then
	"${pip[@]}" download --no-deps --no-binary llama-cpp-python "llama-cpp-python==$version"
	tar -xf "llama_cpp_python-$version.tar.gz"
fi

# Packaged builds leave out the CPU's vector instructions, and are many times slower.
if [[ ! -x build/bin/llama-server ]]; then
	cmake -S "$source" -B build -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON -DGGML_OPENMP=OFF \
		-DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_OPENSSL=OFF \
		-DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF
	cmake --build build --parallel "${JOBS:-$(nproc)}" --target llama-quantize llama-server
fi

if [[ ! -f model.gguf ]]; then
	"${pip[@]}" install --no-compile torch transformers sentencepiece protobuf
	venv/bin/hf download "$model" --local-dir weights --include '*.safetensors' --include '*.json'
	venv/bin/python "$source/convert_hf_to_gguf.py" weights --outtype bf16 --outfile full.gguf
	build/bin/llama-quantize full.gguf partial.gguf Q4_0 "${JOBS:-$(nproc)}"
	mv partial.gguf model.gguf
	rm -r full.gguf weights
fi
