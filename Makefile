PREFIX ?= $(HOME)/.local
BIN := bin/linco-tray$(shell go env GOEXE)
# Only the macOS tray needs cgo.
CGO := $(if $(filter darwin,$(shell go env GOOS)),1,0)

.PHONY: build run test test-all bench soak install uninstall dist

build:
	CGO_ENABLED=$(CGO) go build -trimpath -ldflags '-s -w' -o $(BIN) ./app/linco-tray

run: build
	$(BIN) --welcome

test:
	go test -race -timeout 15m ./...

# Adds the tests of the programs that take long to install or start.
test-all:
	LINCO_TEST_ALL=1 go test -race -timeout 60m ./...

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
	bin/dist -version '$(VERSION)' -registry '$(REGISTRY)' -package '$(PACKAGE)' -signing-key '$(SIGNING_KEY)' \
		-public-key '$(PUBLIC_KEY)' -maintainer '$(MAINTAINER)' -targets '$(TARGETS)' -out '$(DIST)'
