# Shortcuts for CMake. All but plain `make` first install any missing Debian or Ubuntu packages.
#
#   make            builds build/bin/lockstep, and the libraries that `cmake --install build` installs
#   make demo       counts the bytes of a file, and checks the result against the interpreter
#   make test       runs the tests on every device of this machine
#   make sanitize   runs them under AddressSanitizer and UndefinedBehaviorSanitizer; ARGS go to ctest
#   make sanitize-threads  runs the suites that use threads under ThreadSanitizer
#   make fuzz       fuzzes the parser FUZZER (docs/testing.md lists them); ARGS go to libFuzzer
#   make bench      prints the benchmark table; ARGS="xor --device cpu" narrows it
#   make wheel      builds the Python wheel in dist/, and tries it in a fresh environment
#   make release-wheel  builds manylinux_2_28 wheels in dist/release, with micromamba; ARGS are versions of Python
#   make bench-python  prints that of the Python package, beside NumPy, Numba, Warp and Taichi; ARGS as above
#   make arm64      cross-builds build-arm64/release/bin/lockstep (docs/arm.md)
#   make conform-arm64  compares the conformance digest of an emulated ARM64 with this CPU's; ARGS narrow the suite
#   make lint       checks format, layers, generated docs, clang-tidy, ruff and mypy
#   make format     rewrites the sources in the project's format

JOBS ?= $(shell nproc)
BUILD = cmake --build --parallel $(JOBS) --preset
CONFIGURE = cmake --log-level=WARNING --preset
CXX_SOURCES = $(shell find include src python tests bench examples tools -name '*.h' -o -name '*.cpp' -o -name '*.cu')
VENV = build/venv
PEERS_VENV = build/venv-peers
WITH_PYTHON = -DLOCKSTEP_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python

.PHONY: all demo test sanitize sanitize-threads fuzz bench bench-python wheel release-wheel lint format clean ptxas
.NOTPARALLEL:

all:
	@test -f build/build.ninja || $(CONFIGURE) release -DLOCKSTEP_BUILD_TESTS=OFF
	$(BUILD) release --target lockstep-cli lockstep-runtime

demo: packages-build all
	@echo "How often each of the 256 bytes occurs in LICENSE:"
	build/bin/lockstep run examples/histogram.lk data=@LICENSE --verify

test: packages-build-test-python $(VENV)/installed ptxas
	$(CONFIGURE) release $(WITH_PYTHON)
	$(BUILD) release
	ctest --preset release --parallel $(JOBS)

sanitize: packages-build-test-python-sanitize ptxas
	$(CONFIGURE) sanitize
	$(BUILD) sanitize
	ctest --preset sanitize --parallel $(JOBS) $(ARGS)

sanitize-threads: packages-build-test-sanitize
	$(CONFIGURE) threads
	$(BUILD) threads
	ctest --preset threads --parallel $(JOBS) $(ARGS)

FUZZER ?= vyre
fuzz: packages-build-test-sanitize
	$(CONFIGURE) sanitize
	$(BUILD) sanitize --target lockstep-fuzzer
	mkdir -p build-sanitize/corpus/$(FUZZER)
	build-sanitize/bin/lockstep-fuzzer --target=$(FUZZER) build-sanitize/corpus/$(FUZZER) \
	  -artifact_prefix=build-sanitize/ -max_total_time=600 $(ARGS)

bench: packages-build-bench all
	cmake --log-level=WARNING -B build -DLOCKSTEP_BUILD_BENCHMARKS=ON
	$(BUILD) release --target lockstep-bench
	build/bin/lockstep-bench $(ARGS)

# With the compiler and flags of the `release` preset, so that ccache has the library already.
wheel: packages-build-python $(VENV)/installed
	rm -f dist/lockstep-*.whl
	CXX=$${CXX:-c++} CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  $(VENV)/bin/pip wheel --no-deps --wheel-dir dist --config-settings=cmake.define.LOCKSTEP_WARNINGS_AS_ERRORS=ON .
	tools/try-wheel dist/lockstep-*.whl

release-wheel: packages-build
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) tools/build-release-wheels $(ARGS)

.PHONY: arm64 conform-arm64 arm64-sysroot
arm64: arm64-sysroot
	$(CONFIGURE) arm64
	$(BUILD) arm64

conform-arm64: arm64-sysroot all
	$(CONFIGURE) arm64-quick -DLOCKSTEP_CONFORM_ONLY=ON -DLOCKSTEP_BUILD_TESTS=OFF
	$(BUILD) arm64-quick --target lockstep-conform
	tools/compare-arm64 $(ARGS)

arm64-sysroot: packages-build-arm64
	tools/arm64-sysroot build-arm64

# The peers are large, so they have an environment of their own. One that does not install shows as missing.
bench-python: packages-build-python $(VENV)/installed $(PEERS_VENV)/installed
	$(CONFIGURE) release $(WITH_PYTHON)
	$(BUILD) release --target lockstep-python
	PYTHONPATH=build/python $(PEERS_VENV)/bin/python bench/python $(ARGS)

lint: packages-build-test-python-bench-lint $(VENV)/installed
	@clang-format-19 --dry-run --Werror $(CXX_SOURCES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy --strict tools python/lockstep python/_lockstep_command.py python/build_backend
	$(VENV)/bin/mypy --strict bench/python/*.py
	$(VENV)/bin/mypy --strict examples/python/*.py
	python3 tools/check_layers.py
	python3 tools/error_docs.py --check
	$(VENV)/bin/python tools/maths_coefficients.py --check
	$(CONFIGURE) release $(WITH_PYTHON) -DLOCKSTEP_BUILD_BENCHMARKS=ON -DLOCKSTEP_BUILD_EXAMPLES=ON
	python3 tools/tidy.py --jobs $(JOBS)

format: packages-lint $(VENV)/installed
	@clang-format-19 -i $(CXX_SOURCES)
	$(VENV)/bin/ruff format
	python3 tools/error_docs.py

clean:
	rm -rf build build-arm64 build-sanitize build-threads build-wheel-* dist

packages-%:
	@tools/install-packages $(subst -, ,$*)

# The tests assemble all PTX. Without a CUDA toolkit, NVIDIA's wheel has the assembler.
ptxas: $(VENV)/installed
	@command -v ptxas >/dev/null || test -d build/ptxas || \
	  $(VENV)/bin/pip install --quiet --target build/ptxas nvidia-cuda-nvcc-cu12==12.9.86

$(VENV)/installed: tools/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r $<
	@touch $@

$(PEERS_VENV)/installed: bench/python/requirements.txt
	python3 -m venv $(PEERS_VENV)
	grep -v '^#' $< | xargs -n 1 $(PEERS_VENV)/bin/pip install --quiet || true
	@touch $@
