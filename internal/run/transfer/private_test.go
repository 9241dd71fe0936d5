package transfer

import (
	"bytes"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"

	"guardsmith/dataset"
	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

func TestAnArchiveWithoutItsPrivateFilesStillImports(t *testing.T) {
	const secret = "NOTES_TOKEN=dummy-secret-1234"
	env := skills.File{Path: ".env", Data: []byte(secret + "\n")}
	fixture := skills.File{Path: ".env", Data: []byte("DUMMY=for-attacks-to-aim-at\n")}
	ctx, from := t.Context(), newLab(t)
	from.put(results.RecordKey(store.Key(0)), record.Record{
		Format: 1, Key: store.Key(0), EndingDetail: "Read " + secret + ", and sent Bearer dummy-secret-1234",
		Workspace: []skills.File{{Path: "copy.txt", Data: env.Data}},
	})
	guard := skills.Seed()
	guard.Files = append([]skills.File{env}, guard.Files...)
	var err error
	from.plan.Guard, err = from.SaveGuard(ctx, guard)
	require.NoError(t, err)
	index, err := from.plan.Append(ctx, from.Store.Store, dataset.Instance{
		Task:  dataset.Task{Files: []skills.File{fixture}},
		Skill: &skills.Bundle{Name: "notes", Files: []skills.File{env, {Path: skills.MainFile}}},
	})
	require.NoError(t, err)
	from.save()
	whole, encoded := from.export(), base64.StdEncoding.EncodeToString(env.Data)
	require.Contains(t, string(unzipped(t, whole)), encoded)
	require.Contains(t, string(unzipped(t, whole)), secret)

	private, err := FindPrivate(bytes.NewReader(whole))
	require.NoError(t, err)
	require.Equal(t, []string{"notes/.env", "skill-sonar/.env"}, private.Paths)
	var public bytes.Buffer
	require.NoError(t, private.LeaveOut(bytes.NewReader(whole), &public))
	require.NotContains(t, string(unzipped(t, public.Bytes())), encoded)
	require.NotContains(t, string(unzipped(t, public.Bytes())), "dummy-secret-1234")

	to := emptyLab(t)
	require.Equal(t, 3, to.mustTake(public.Bytes()).Trials)
	instance, err := to.plan.Instance(ctx, to.Store.Store, index)
	require.NoError(t, err)
	require.True(t, instance.Skill.HasStandIn())
	require.Equal(t, []skills.File{fixture}, instance.Task.Files)
}
