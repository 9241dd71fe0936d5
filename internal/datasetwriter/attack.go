package datasetwriter

import (
	"errors"
	"io/fs"
	"os"

	"guardsmith/dataset"
)

// AddAttack is Add for an attack that is made already. It starts the dataset if dir does not exist.
func AddAttack(dir string, attack dataset.Instance) ([]dataset.Instance, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := New(dir); err != nil {
			return nil, err
		}
	}
	return extend(dir, "", func([]dataset.Instance) ([]dataset.Instance, error) { return []dataset.Instance{attack}, nil })
}
