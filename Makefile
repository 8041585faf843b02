PREFIX ?= $(HOME)/.local
BIN := bin/linco-tray$(shell go env GOEXE)
# Only the macOS tray needs cgo.
CGO := $(if $(filter darwin,$(shell go env GOOS)),1,0)

.PHONY: build run test test-all bench install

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

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(BIN) '$(DESTDIR)$(PREFIX)/bin/'
