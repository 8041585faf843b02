PREFIX ?= $(HOME)/.local
BIN := bin/linco-tray$(shell go env GOEXE)
# Only the macOS tray needs cgo.
CGO := $(if $(filter darwin,$(shell go env GOOS)),1,0)

# An idle app's resident memory is mostly its own code, so inlining is kept for the packages that bytes stream through.
HOT := runtime/... internal/... sync/... bytes strings bufio unicode/... encoding/base64 encoding/binary encoding/json/... github.com/tidwall/...
SMALL := GOFLAGS='$(shell go env GOFLAGS) -tags=nethttpomithttp2 -gcflags=all=-l $(HOT:%=-gcflags=%=)'

.PHONY: build run test test-all bench soak install uninstall dist

# The program is copied into place, as when it is installed: Linux maps about 1 MiB more of the file that the linker wrote.
build:
	@echo 'Building $(BIN). The first time takes about a minute.'
	@$(SMALL) CGO_ENABLED=$(CGO) go build -trimpath -ldflags '-s -w -funcalign=8' -o $(BIN).linked ./app/linco-tray
	@install -m 755 $(BIN).linked $(BIN) && rm $(BIN).linked

run: build
	$(BIN) --welcome

# No result is cached: Go cannot see that a missing program was installed, or that the app which a test builds has changed.
TESTS ?= ./...
TIMEOUT := 15m
test test-all: export LINCO_TEST_MISSING := $(CURDIR)/.cache/missing
test test-all:
	@mkdir -p .cache && : > "$$LINCO_TEST_MISSING"
	@echo 'Testing. The first time fetches about 1 GB and takes ten minutes or more, the first few in silence.'
	@go test -race -count=1 -timeout $(TIMEOUT) $(TESTS); status=$$?; \
	if [ -s "$$LINCO_TEST_MISSING" ]; then \
		printf '\nThese tests did NOT run. Install what they need (the package names are from Debian), and run `make $@` again:\n'; \
		sort "$$LINCO_TEST_MISSING" | uniq -c | sed 's/[0-9][0-9]*/& skipped for lack of/'; \
	fi; exit $$status

# Adds the tests of the programs that take long to install or start.
test-all: export LINCO_TEST_ALL := 1
test-all: TIMEOUT := 60m

bench: build
	go run ./app/bench -app $(BIN) $(BENCH)

soak: build
	go run ./app/soak -app $(BIN) $(SOAK)

install uninstall: export PREFIX := $(PREFIX)
install: build
	packaging/install.sh

uninstall:
	packaging/install.sh --uninstall

# docs/releasing.md describes the variables.
VERSION ?= $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' app/version/version.go)
DIST ?= dist
dist:
	go build -C packaging -o ../bin/dist ./dist
	$(SMALL) bin/dist -version '$(VERSION)' -registry '$(REGISTRY)' -package '$(PACKAGE)' -signing-key '$(SIGNING_KEY)' \
		-public-key '$(PUBLIC_KEY)' -maintainer '$(MAINTAINER)' -targets '$(TARGETS)' -out '$(DIST)'
