package files

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

const openFlags = os.O_RDONLY

func identity(f *os.File, _ fs.FileInfo) (string, error) {
	var info syscall.ByHandleFileInformation
	err := syscall.GetFileInformationByHandle(syscall.Handle(f.Fd()), &info)
	return fmt.Sprintf("%d:%d:%d", info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow), err
}
