PREFIX ?= $(HOME)/.local
BIN := bin/linco-tray$(shell go env GOEXE)
# Only the macOS tray needs cgo.
CGO := 0
RUN := $(BIN)
VERSION ?= $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' app/version/version.go)

ifeq ($(shell go env GOOS),darwin)
CGO := 1
# Notifications have buttons only from inside the app.
RUN := 'bin/Linco Tray.app/Contents/MacOS/linco-tray'
BUNDLE = packaging/macos/bundle.sh $(BIN) '$(VERSION)' bin
# Otherwise the program would need a macOS as new as the one that built it.
export CGO_CFLAGS := -O2 -g -mmacosx-version-min=12.0
export CGO_LDFLAGS := -mmacosx-version-min=12.0
endif

.PHONY: build run check test test-all bench soak install uninstall dist

build:
	@echo 'Building $(BIN). The first time takes about a minute.'
	@CGO_ENABLED=$(CGO) go build -trimpath -ldflags '-s -w' -o $(BIN) ./app/linco-tray
	@$(BUNDLE)

run: build
	$(RUN) --welcome

# The quick check needs no network, C compiler or system package: it skips each test that runs a real program.
check: export LINCO_TEST_QUICK := 1
check:
	@unformatted=$$(gofmt -l app bridge icons lsp packaging tray); [ -z "$$unformatted" ] || { echo "Run gofmt -w on: $$unformatted"; exit 1; }
	go test ./...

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
	go run ./app/dev/bench -app $(BIN) $(BENCH)

soak: build
	go run ./app/dev/soak -app $(BIN) $(SOAK)

install uninstall: export PREFIX := $(PREFIX)
install: build
	packaging/install.sh

uninstall:
	packaging/install.sh --uninstall

# docs/releasing.md describes the variables.
DIST ?= dist
dist:
	go build -C packaging -o ../bin/dist ./dist
	bin/dist -version '$(VERSION)' -registry '$(REGISTRY)' -package '$(PACKAGE)' -signing-key '$(SIGNING_KEY)' \
		-public-key '$(PUBLIC_KEY)' -maintainer '$(MAINTAINER)' -targets '$(TARGETS)' -out '$(DIST)'
