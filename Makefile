PREFIX ?= $(HOME)/.local
BIN := bin/linco-tray$(shell go env GOEXE)
# Only the macOS tray needs cgo.
CGO := $(if $(filter darwin,$(shell go env GOOS)),1,0)

# An idle app's resident memory is mostly its own code, so inlining is kept for the packages that bytes stream through.
HOT := runtime/... internal/... sync/... bytes strings bufio unicode/... encoding/base64 encoding/binary encoding/json github.com/tidwall/...
SMALL := GOFLAGS='$(shell go env GOFLAGS) -tags=nethttpomithttp2 -gcflags=all=-l $(HOT:%=-gcflags=%=)'

.PHONY: build run test test-all bench soak install uninstall dist

# The program is copied into place, as when it is installed: Linux maps about 1 MiB more of the file that the linker wrote.
build:
	@$(SMALL) CGO_ENABLED=$(CGO) go build -trimpath -ldflags '-s -w -funcalign=16' -o $(BIN).linked ./app/linco-tray
	install -m 755 $(BIN).linked $(BIN) && rm $(BIN).linked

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
	$(SMALL) bin/dist -version '$(VERSION)' -registry '$(REGISTRY)' -package '$(PACKAGE)' -signing-key '$(SIGNING_KEY)' \
		-public-key '$(PUBLIC_KEY)' -maintainer '$(MAINTAINER)' -targets '$(TARGETS)' -out '$(DIST)'
