package speech

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pion/opus"
	"github.com/pion/opus/pkg/oggreader"

	"linco-tray/bridge/channel"
)

const (
	// sampleRate is what speech models are trained on.
	sampleRate = 16000
	maxMinutes = 30
	// maxPacketSamples is the 120 ms that an Opus packet may hold.
	maxPacketSamples = sampleRate * 120 / 1000
	wavHeaderBytes   = 44
)

var errTooLong = fmt.Errorf("It is over %d minutes long. Send it in parts.", maxMinutes)

// fileName names the recording for a program or a service, which may go by its extension. The sender chose the rest.
func fileName(note channel.Attachment) string {
	return "voice" + cmp.Or(regexp.MustCompile(`\.[a-z0-9]{1,5}$`).FindString(strings.ToLower(note.Name)), ".ogg")
}

// prepare puts the recording into dir. Opus in Ogg, which most chat apps record and few programs read, becomes WAV.
func prepare(ctx context.Context, note channel.Attachment, dir string) (path string, err error) {
	in, err := os.Open(note.Path)
	if err != nil {
		return "", diskError(err)
	}
	defer in.Close()
	packets, _, notOpus := oggreader.NewWith(bufio.NewReader(in))
	if path = filepath.Join(dir, "voice.wav"); notOpus != nil {
		path = filepath.Join(dir, fileName(note))
	}
	out, err := os.Create(path)
	if err != nil {
		return "", diskError(err)
	}
	defer out.Close()
	if notOpus == nil {
		return path, writeWAV(ctx, out, packets)
	}
	if _, err := io.Copy(out, io.NewSectionReader(in, 0, 1<<62)); err != nil {
		return "", diskError(err)
	}
	return path, nil
}

// writeWAV writes one channel of 16 bits.
func writeWAV(ctx context.Context, out *os.File, packets *oggreader.OggReader) error {
	damaged := errors.New("The recording is damaged. Record it again.")
	decoder, err := opus.NewDecoderWithOutput(sampleRate, 1)
	if _, _, tagsErr := packets.ParseNextPacket(); err != nil || tagsErr != nil { // the second packet holds only comments
		return damaged
	}
	w, samples, total := bufio.NewWriter(io.NewOffsetWriter(out, wavHeaderBytes)), make([]int16, maxPacketSamples), 0
	for ctx.Err() == nil {
		packet, _, err := packets.ParseNextPacket()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return damaged
		}
		n, err := decoder.DecodeToInt16(packet, samples)
		if err != nil {
			return damaged
		}
		if total += n; total > maxMinutes*60*sampleRate {
			return errTooLong
		}
		_ = binary.Write(w, binary.LittleEndian, samples[:n]) // Flush returns the error
	}
	header, _ := binary.Append(nil, binary.LittleEndian, wavHeader(uint32(2*total)))
	_, err = out.WriteAt(header, 0)
	if err := errors.Join(err, w.Flush()); err != nil {
		return diskError(err)
	}
	return ctx.Err()
}

func wavHeader(dataBytes uint32) any {
	const pcm = 1
	tag := func(name string) [4]byte { return [4]byte([]byte(name)) }
	return struct {
		RIFF                       [4]byte
		Size                       uint32
		WAVE, Format               [4]byte
		FormatSize                 uint32
		Encoding, Channels         uint16
		SampleRate, BytesPerSecond uint32
		FrameBytes, SampleBits     uint16
		Data                       [4]byte
		DataSize                   uint32
	}{tag("RIFF"), wavHeaderBytes - 8 + dataBytes, tag("WAVE"), tag("fmt "), 16, pcm, 1, sampleRate, 2 * sampleRate, 2, 16, tag("data"), dataBytes}
}
