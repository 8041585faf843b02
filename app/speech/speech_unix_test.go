//go:build unix

package speech

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/config"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
)

func transcriber(t *testing.T, voice config.Voice) Transcriber {
	runner := proc.New(proc.Options{Home: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { runner.Close() })
	return Transcriber{voice, runner, filepath.Join(t.TempDir(), "voice")}
}

// recording is a voice note in a folder of its own, in which nothing else may be left.
func recording(t *testing.T, name string, data []byte) channel.Attachment {
	path := filepath.Join(t.TempDir(), "spooled")
	need.Must(t, os.WriteFile(path, data, 0o600))
	t.Cleanup(func() {
		left, _ := os.ReadDir(filepath.Dir(path))
		need.Equal(t, len(left), 1, "the files beside the note")
	})
	return channel.Attachment{Name: name, Path: path, Voice: true}
}

// spoken returns words as Opus in Ogg, from the reference encoder.
func spoken(t *testing.T, words string, flags ...string) []byte {
	wav := filepath.Join(t.TempDir(), "words.wav")
	need.Must(t, exec.Command(need.Program(t, "espeak-ng", "espeak-ng"), "-v", "en-us", "-s", "130", "-w", wav, words).Run())
	ogg, err := exec.Command(need.Program(t, "opusenc", "opus-tools"), append(flags, "--quiet", wav, "-")...).Output()
	need.Must(t, err)
	return ogg
}

func TestPocketsphinxUnderstandsAVoiceNote(t *testing.T) {
	need.Slow(t)
	program := need.Program(t, "pocketsphinx_continuous", "pocketsphinx pocketsphinx-en-us")
	grammar := filepath.Join(t.TempDir(), "orders.gram")
	need.Must(t, os.WriteFile(grammar, []byte("#JSGF V1.0; grammar orders; public <order> = (open | delete | explain) the (window | project | database);"), 0o600))
	tr := transcriber(t, config.Voice{Command: []string{program, "-jsgf", grammar, "-infile", "{file}"}})
	// The rates make the encoder use each of the codec's three modes.
	for words, rate := range map[string]string{"open the project": "12", "delete the database": "24", "open the window": "96"} {
		text, err := tr.Transcribe(t.Context(), recording(t, "voice.ogg", spoken(t, words, "--speech", "--bitrate", rate)))
		need.Must(t, err)
		need.Equal(t, strings.TrimSpace(text), words, "at", rate)
	}
}

func TestADamagedRecordingIsRefused(t *testing.T) {
	need.Slow(t)
	whole := spoken(t, "open the project")
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		damaged := append([]byte{}, whole...)
		damaged[len(whole)-1-random.IntN(2000)]++
		_, err := prepare(t.Context(), recording(t, "voice.ogg", damaged), t.TempDir())
		need.Fails(t, err, "damaged")
	}
}

func TestACommandGetsTheFileAsOneArgument(t *testing.T) {
	for _, c := range []struct {
		command          []string
		want, wantFailed string
	}{
		{command: []string{"cat"}, want: "the recording"},
		{command: []string{"dd", "if={file}"}, want: "the recording"},
		{command: []string{"basename"}, want: "voice.m4a\n"},
		{command: []string{"sh", "-c", "echo loading >&2; echo no model >&2; exit 3"}, wantFailed: "`sh` failed: `no model`"},
		{command: []string{"sh", "-c", "echo error: unknown language >&2; echo usage >&2"}, wantFailed: "`error: unknown language`"},
		{command: []string{"sh", "-c", "head -c 2000000 /dev/zero"}, wantFailed: "printed over 1 MiB"},
		{command: []string{"no-such-transcriber"}, wantFailed: "Correct `voice.command`"},
	} {
		text, err := transcriber(t, config.Voice{Command: c.command}).Transcribe(t.Context(), recording(t, "../-x $(id).M4A", []byte("the recording")))
		if c.wantFailed != "" {
			need.Fails(t, err, c.wantFailed)
		} else if err != nil || text != c.want {
			t.Errorf("%v: %q, %v", c.command, text, err)
		}
	}
}

func TestAStopEndsTheCommand(t *testing.T) {
	started := filepath.Join(t.TempDir(), "started")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	tr, note := transcriber(t, config.Voice{Command: []string{"sh", "-c", `touch "$0"; sleep 600`, started}}), recording(t, "voice.ogg", []byte("x"))
	failed := make(chan error)
	go func() {
		_, err := tr.Transcribe(ctx, note)
		failed <- err
	}()
	need.Until(t, "the command runs", func() bool { _, err := os.Stat(started); return err == nil })
	stop()
	need.Fails(t, <-failed, "not transcribed")
}

// withoutFFmpeg hides it also in the usual folders, which a runner searches whatever the PATH.
type withoutFFmpeg struct{ agent.Runner }

func (r withoutFFmpeg) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	if program == "ffmpeg" {
		return nil, exec.ErrNotFound
	}
	return r.Runner.Command(ctx, program, args...)
}

func TestWhisperIsFoundWithItsModel(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("SHELL", "")
	tr, note := transcriber(t, config.Voice{}), recording(t, "voice.wav", []byte("x"))
	_, err := tr.Transcribe(t.Context(), note)
	need.Fails(t, err, "in `"+tr.Models+"`. Or set `voice.command` or `voice.url`")

	// No registry has a model, so a script stands in for the program.
	need.Must(t, os.WriteFile(filepath.Join(bin, whisperProgram), []byte("#!/bin/sh\necho \"[BLANK_AUDIO]$2 $4\n (wind blowing)\""), 0o700))
	need.Must(t, os.MkdirAll(tr.Models, 0o700))
	model := filepath.Join(tr.Models, "ggml-small.bin")
	need.Must(t, os.WriteFile(model, nil, 0o600))
	need.Must(t, os.WriteFile(filepath.Join(tr.Models, "ggml-silero-v5.1.2.bin"), nil, 0o600))
	text, err := tr.Transcribe(t.Context(), note)
	need.Must(t, err)
	need.Equal(t, strings.TrimSpace(text), model+" auto")
	tr.Runner = withoutFFmpeg{tr.Runner}
	_, err = tr.Transcribe(t.Context(), recording(t, "clip.m4a", []byte("x")))
	need.Fails(t, err, "Install ffmpeg")
}

func TestSlacksRecordingsAreConvertedForWhisper(t *testing.T) {
	need.Slow(t)
	ffmpeg, tr := need.Program(t, "ffmpeg", "ffmpeg"), transcriber(t, config.Voice{})
	for _, name := range []string{"clip.m4a", "clip.webm"} {
		clip := filepath.Join(t.TempDir(), name)
		need.Must(t, exec.Command(ffmpeg, "-f", "lavfi", "-i", "sine=duration=2", "-ac", "2", clip).Run())
		wav, err := tr.forWhisper(t.Context(), clip)
		need.Must(t, err)
		data, _ := os.ReadFile(wav)
		need.Equal(t, fmt.Sprint(string(data[:4]), " ", len(data)/(2*sampleRate)), "RIFF 2", "the format and the seconds of", name)
	}
}

func TestAService(t *testing.T) {
	const key = "sk-voice-secret"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("file")
		if err != nil {
			t.Error(err)
			return
		}
		data, _ := io.ReadAll(file)
		switch r.URL.Path {
		case "/works":
			fmt.Fprintf(w, `{"text": "%s %s %s %s %s"}`, data, header.Filename, r.FormValue("model"), r.FormValue("language"), r.Header.Get("Authorization"))
		case "/moved":
			http.Redirect(w, r, "/works", http.StatusFound)
		case "/wrong-key":
			http.Error(w, `{"error": {"message": "Incorrect key sk-voice-***"}}`, http.StatusUnauthorized)
		case "/quota":
			http.Error(w, `{"error": {"message": "No quota for `+key+`"}}`, http.StatusTooManyRequests)
		default:
			fmt.Fprint(w, "<html>Welcome</html>")
		}
	}))
	defer server.Close()
	ask := func(path string) (string, error) {
		return transcriber(t, config.Voice{URL: server.URL + path, Key: key, Language: "de"}).Transcribe(t.Context(), recording(t, "voice.ogg", []byte("sound")))
	}
	text, err := ask("/works")
	need.Must(t, err)
	need.Equal(t, text, "sound voice.ogg whisper-1 de Bearer "+key)
	for path, want := range map[string]string{"/moved": "302 Found", "/wrong-key": "did not accept its key", "/quota": "No quota", "/site": "sent no text"} {
		_, err := ask(path)
		if need.Fails(t, err, want); strings.Contains(fmt.Sprint(err), "sk-voice") {
			t.Errorf("the key shows in: %v", err)
		}
	}
}
