package main

import "github.com/spf13/cobra"

func keepPrivateFlag(cmd *cobra.Command, keep *bool) {
	cmd.Flags().BoolVar(keep, "keep-private", false, "keep skills' .env and such files, if they hold only dummies")
}

func (a *app) sayLeftOut(paths []string) {
	for _, path := range paths {
		a.say("Left out %s, which may hold credentials. If it holds only dummies, --keep-private keeps it.", path)
	}
}
