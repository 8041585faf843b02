package lsp

import (
	"context"
	"encoding/json"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Caller runs a tool, as Client.Call does. The text of its error goes to the agent.
type Caller = func(ctx context.Context, tool string, arguments json.RawMessage) (json.RawMessage, error)

// Serve offers the tools over MCP, one JSON message a line, until the connection or ctx ends. It closes the connection.
// version is this program's.
func Serve(ctx context.Context, conn io.ReadWriteCloser, version string, run Caller) error {
	defer conn.Close()
	server := mcp.NewServer(&mcp.Implementation{Name: "linco-tray", Version: version}, &mcp.ServerOptions{
		Instructions: "Language servers for this project. They see files as they are on disk now. Prefer them to a text search for " +
			"definitions, references and renames. Paths are relative to the project, lines count from 1, and a symbol's name can stand in for a column.",
	})
	for _, tool := range Tools() {
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema,
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !tool.Writes, DestructiveHint: new(tool.Writes), OpenWorldHint: new(false)},
		}, func(request context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			request, cancel := context.WithCancel(request)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			result, err := run(request, tool.Name, call.Params.Arguments)
			if err != nil {
				result = []byte(err.Error())
			}
			return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: string(result)}}}, nil
		})
	}
	return server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(conn), Writer: conn})
}
