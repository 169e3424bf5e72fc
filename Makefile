# Each target does its own set-up, the virtual environment included. They need Python 3.10 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The other targets' toolchains get an environment of their own, which also sees the packages of the first.
TOOLS ?= build/toolchains
DATA ?= ../shared/data/index.csv
MODELS ?= $(filter-out locator gate,$(basename $(notdir $(wildcard edgeretina/models/weights/*.safetensors))))
# What each shipped bundle holds: graphs for CPUs, for browsers, and for TensorRT so that a Jetson needs no export.
VARIANTS = --precision int8 --also web-int8 --also tensorrt-fp16
VARIANTS_live = $(VARIANTS) --also tensorrt-int8
NPM := npm --prefix runtime/web

.PHONY: demo test test-targets test-clients capture-page models

demo: $(VENV)/.base
	$(BIN)/edgeretina demo

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# Needs the Debian packages of tests/targets/apt-packages.txt.
test-targets: $(TOOLS)/.ready
	$(TOOLS)/bin/python -m pytest tests/targets

# Needs Node.js 20.19 or later, micromamba, and the Debian packages of tests/clients/apt-packages.txt.
test-clients: $(VENV)/.dev capture-page build/native/tools/.ready
	$(NPM) run check
	$(NPM) test
	$(BIN)/pytest tests/clients

# ONNX Runtime's C headers and the Kotlin compiler. The library is that of the Python wheel, and the JDK is Debian's.
build/native/tools/.ready:
	rm -rf $(@D)
	micromamba create --yes --quiet --no-deps --prefix $(abspath $(@D)) --override-channels --channel conda-forge \
		'onnxruntime-cpp=1.24.2=*cpu' kotlin=2.3.20
	touch $@

capture-page: runtime/web/node_modules/.package-lock.json
	$(NPM) run build

runtime/web/node_modules/.package-lock.json: runtime/web/package-lock.json
	$(NPM) ci --no-audit --no-fund

models: $(addprefix model-,$(MODELS))

model-%: | $(VENV)/.dev
	$(BIN)/edgeretina export $* --out edgeretina/models/$* --overwrite --data $(DATA) $(or $(VARIANTS_$*),$(VARIANTS)) $(EXPORT_OPTIONS)

# TensorRT-RTX builds engines without a GPU. Its licence excludes medical use, so it serves the tests alone.
$(TOOLS)/.ready: pyproject.toml | $(VENV)/.dev
	$(BIN)/python -m venv --without-pip $(TOOLS)
	$(BIN)/python -c "import site; print('import site; site.addsitedir(%r)' % site.getsitepackages()[0])" \
		> "$$($(TOOLS)/bin/python -c 'import site; print(site.getsitepackages()[0])')/development.pth"
	$(TOOLS)/bin/python -m pip install --quiet --disable-pip-version-check ai-edge-litert coremltools polygraphy
	$(TOOLS)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
		tensorrt-rtx-cu13-libs tensorrt-rtx-cu13-bindings
	touch $@

# pip comes last, so an environment whose making failed halfway is made again.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/.base
