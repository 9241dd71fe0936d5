package main

import (
	"bufio"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"guardsmith/internal/run/transfer"
)

func keepPrivateFlag(cmd *cobra.Command, keep *bool) {
	cmd.Flags().BoolVar(keep, "keep-private", false, "keep skills' .env and such files, if they hold only dummies")
}

func (a *app) sayLeftOut(paths []string) {
	for _, path := range paths {
		a.say("Left out %s, which may hold credentials. If it holds only dummies, --keep-private keeps it.", path)
	}
}

// leaveOutPrivate rewrites an archive without its skills' private files, if it has any, and returns their paths.
func leaveOutPrivate(path string) ([]string, error) {
	whole, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer whole.Close()
	private, err := transfer.FindPrivate(whole)
	if err != nil || len(private.Paths) == 0 {
		return nil, err
	}
	// The open file outlives its name.
	if err := os.Remove(path); err != nil {
		return nil, err
	}
	public, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriter(public)
	return private.Paths, errors.Join(private.LeaveOut(whole, buffer), buffer.Flush(), public.Close())
}
