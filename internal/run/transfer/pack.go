package transfer

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"time"
)

// tarOverhead is the most that a tar file adds to an entry: its headers and its padding.
const tarOverhead = 3 << 10

// packer writes an archive that is within its own allowance, however well its entries compress.
type packer struct {
	modified         time.Time
	packed, unpacked counter
	compressed       *gzip.Writer
	level            int
	files            *tar.Writer
}

// counter counts the bytes that pass through it.
type counter struct {
	to    io.Writer
	bytes int64
}

func (c *counter) Write(data []byte) (int, error) {
	n, err := c.to.Write(data)
	c.bytes += int64(n)
	return n, err
}

func newPacker(w io.Writer, modified time.Time) *packer {
	p := &packer{modified: modified, packed: counter{to: w}, level: gzip.DefaultCompression}
	p.compressed = gzip.NewWriter(&p.packed)
	p.unpacked.to = p.compressed
	p.files = tar.NewWriter(&p.unpacked)
	return p
}

func (p *packer) add(name string, data []byte) error {
	size := int64(len(data))
	soFar := allowance(p.packed.bytes)
	level := gzip.DefaultCompression
	switch {
	case !isRecord(name) && !soFar.coversItemsOf(data):
		level = gzip.NoCompression
	case p.unpacked.bytes+size+2*tarOverhead > soFar.bytes():
		level = gzip.HuffmanOnly // This shrinks nothing to less than an eighth.
	}
	if err := p.setLevel(level); err != nil {
		return err
	}
	if err := p.files.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size, ModTime: p.modified}); err != nil {
		return err
	}
	_, err := p.files.Write(data)
	return err
}

// setLevel begins another gzip member, which readers join to the one before.
func (p *packer) setLevel(level int) (err error) {
	if level == p.level {
		return nil
	}
	if err := p.compressed.Close(); err != nil {
		return err
	}
	p.compressed, err = gzip.NewWriterLevel(&p.packed, level)
	p.unpacked.to, p.level = p.compressed, level
	return err
}

func (p *packer) close() error { return errors.Join(p.files.Close(), p.compressed.Close()) }
