# Short commands over CMake. Each installs what it lacks where it can; docs/installing.md has more.
#
#   make run [EXAMPLE=name] [INPUT=file]          an example; by default, transactions
#   make test [LABEL=regex]                       every test, on every backend present
#   make bench [INPUT=file] [CSV=file] [ONLY=start,...] [FULL=1]
#   make figures CSV=file                         puts a benchmark's results into the docs
#   make install [PREFIX=dir]                     libraries for every GPU that the toolkit supports
#   make lint                                     clang-format, clang-tidy, ruff and shellcheck
#   make types                                    compiler warnings as errors, and mypy
#   make coverage                                 fails under 90% of the lines of src/ and libs/
#   make gpucheck [TOOL=name] [ONLY=test] [LIST=1]
#                                                 after make test: compute-sanitizer over GPU tests
#   make soak [DURATION=seconds]                  mixed calls from C and Python, with memory flat

COMMANDS = run test bench figures install lint types coverage gpucheck soak
export BUILD_DIR ?= build

.PHONY: $(COMMANDS)
.NOTPARALLEL:

$(COMMANDS):
	@scripts/$@.sh
