PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: setup system-libraries demo test lint bench check-install

setup: .venv/installed
	@$(BIN)/python -c "import open3d" 2>/dev/null || $(MAKE) system-libraries

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# What open3d loads on Debian and Ubuntu. Elsewhere its wheel needs nothing more.
system-libraries:
	$(SUDO) apt-get update -qq
	$(SUDO) apt-get install -y -qq libegl1 libgl1 libx11-6 libudev1 libusb-1.0-0 libidn2-0

demo: setup
	$(BIN)/situ3d demo

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# mypy does not follow the folders' mapping under situ3d, so it reads an installed copy.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/python -m pip install --quiet --no-deps --target build/typed .
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p situ3d -p situ3d_cli

bench: setup
	$(BIN)/python benchmarks/speed.py

# Installs a built wheel, and then the git URL, outside the checkout, and runs the demo from each.
check-install: setup
	set -e; work=$$(mktemp -d); trap 'rm -rf $$work' EXIT; \
	$(PYTHON) -m venv $$work/venv; \
	git clone --quiet . $$work/source; \
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir $$work $$work/source; \
	for package in $$work/*.whl "git+file://$(CURDIR)"; do \
	  $$work/venv/bin/pip uninstall --quiet --yes situ3d 2>/dev/null; \
	  $$work/venv/bin/pip install --quiet --no-compile --constraint constraints.txt "$$package"; \
	  (cd $$work && venv/bin/situ3d demo); \
	done
