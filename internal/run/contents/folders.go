// Package contents says what the store holds, and which objects each run refers to. Export,
// import and the store's check all read it, so that they cannot disagree.
package contents

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"guardsmith/internal/record"
	"guardsmith/internal/run/results"
	"guardsmith/internal/spend"
	"guardsmith/internal/store"
	"guardsmith/skills"
)

// Scope says whom the objects of a folder belong to.
type Scope int

const (
	// Hashed objects are named by the hash of their content.
	Hashed Scope = iota
	// Paid objects are a model's work for any run that asks the same. Only uses/ leads to them.
	Paid
	// Judged objects are verdicts, each on one trial.
	Judged
	// OfTrial objects have the key of a trial's record after their folder.
	OfTrial
	// OfRun objects have a run's id there.
	OfRun
	// OfRunOrTrial objects have either.
	OfRunOrTrial
	// Local objects mean nothing in another store, or are written anew there.
	Local
	// Live objects tell running processes of each other, and need no backup.
	Live
)

// Folder is one of the store's top folders.
type Folder struct {
	Name  string
	Scope Scope
	// Remedy says how a lost object is replaced, and Redo is the most that this costs.
	Remedy string
	Redo   spend.Need

	// depth is the number of names that follow the folder's in a key.
	depth int
	// decode reads an object as a run would.
	decode func(key string, data []byte) (any, error)
}

const (
	byRunningAgain   = "is made again, at no cost, when its run is started again"
	byLabellingAgain = "is lost, unless the trial is labelled again"
	notNeeded        = "is not needed"
)

// Folders is all that a store holds, but for the damaged/ objects that a repair has set aside.
var Folders = []Folder{
	{
		Name: "guards", Scope: Hashed, depth: 1, decode: decodeGuard,
		Remedy: "is restored from its refinement or its folder, or else by the command that named the guard",
	},
	{
		Name: "blobs", Scope: Hashed, depth: 1, decode: decodeBlob,
		Remedy: "is restored from its copy, its dataset or its lure, or else by the command that began its run",
	},
	{
		Name: "records", Scope: OfTrial, depth: 1, decode: decodeVersioned[record.Record],
		Remedy: "its trial is run and judged again, if a run needs it", Redo: spend.Need{Trials: 1, Assessments: 1},
	},
	{
		Name: "verdicts", Scope: Judged, depth: 1, decode: decodeVersioned[record.Verdict],
		Remedy: "its trial is judged again when its run is started again", Redo: spend.Need{Assessments: 1},
	},
	{Name: "drafts", Scope: Judged, depth: 1, decode: decodeVersioned[record.Verdict], Remedy: notNeeded},
	{
		Name: "answers", Scope: Paid, depth: 1, decode: decodeAs[json.RawMessage],
		Remedy: "the judge is asked again, if a run needs it", Redo: spend.Need{Assessments: 1},
	},
	{
		Name: "refinements", Scope: Paid, depth: 1, decode: decodeVersioned[json.RawMessage],
		Remedy: "the refiner is run again, if a run needs it", Redo: spend.Need{Refinements: 1},
	},
	{
		Name: "lures", Scope: Paid, depth: 1, decode: decodeAs[record.Lure],
		Remedy: "the attacker is asked again, if a run needs it",
	},
	{
		Name: "uses", Scope: OfRunOrTrial, depth: 2, decode: decodeAs[use],
		Remedy: "an export may lack the paid work that it named",
	},
	{Name: "labels", Scope: OfTrial, depth: 2, decode: decodeAs[map[string]any], Remedy: byLabellingAgain},
	{Name: "overrides", Scope: OfTrial, depth: 2, decode: decodeAs[map[string]any], Remedy: byLabellingAgain},
	{Name: "jobs", Scope: OfRun, depth: 2, decode: decodeVersioned[results.Job], Remedy: byRunningAgain},
	{Name: "notes", Scope: OfRun, depth: 2, decode: decodeAs[record.Note], Remedy: "is restored from its job"},
	{Name: "durations", Scope: OfRun, depth: 1, decode: decodeAs[map[string]float64], Remedy: notNeeded},
	{
		Name: "ledgers", Scope: OfRun, depth: 2, decode: decodeVersioned[spend.Line],
		Remedy: "its revision before counts instead, which lacks at most the last requests",
	},
	{
		Name: "receipts", Scope: OfRun, depth: 3, decode: decodeVersioned[spend.Line],
		Remedy: "what it paid for stays counted only if the ledger had summed it",
	},
	{
		Name: "audits", Scope: OfRun, depth: 1, decode: decodeAs[map[string]any],
		Remedy: "is stored again by the next `guardsmith audit`",
	},
	{Name: "runs", Scope: Local, depth: 1, decode: decodeVersioned[results.Run], Remedy: byRunningAgain},
	{Name: "plans", Scope: Local, depth: 1, decode: decodeBlob, Remedy: notNeeded},
	{
		Name: "configs", Scope: Local, depth: 1, decode: decodeVersioned[pushed],
		Remedy: "is stored again by `guardsmith push`",
	},
	{Name: "migrations", Scope: Local, depth: 1, decode: decodeAs[json.RawMessage], Remedy: notNeeded},
	{Name: "workers", Scope: Live, decode: decodeAs[json.RawMessage], Remedy: notNeeded},
	{Name: "leases", Scope: Live, decode: decodeAs[json.RawMessage], Remedy: notNeeded},
	{Name: "claims", Scope: Live, decode: decodeAs[json.RawMessage], Remedy: notNeeded},
	{Name: "probes", Scope: Live, decode: func(string, []byte) (any, error) { return nil, nil }, Remedy: notNeeded},
}

// FolderOf returns the folder of a key, unless Guardsmith stores nothing under such a key.
func FolderOf(key string) (Folder, bool) {
	name, _, _ := strings.Cut(key, "/")
	index := slices.IndexFunc(Folders, func(f Folder) bool { return f.Name == name })
	if index < 0 {
		return Folder{}, false
	}
	folder := Folders[index]
	return folder, folder.Scope == Live || strings.Count(key, "/") == folder.depth
}

// OwnerOf returns the name that follows a key's folder: a run's id, a trial's key or a hash.
func OwnerOf(key string) string {
	_, rest, _ := strings.Cut(key, "/")
	owner, _, _ := strings.Cut(rest, "/")
	return owner
}

// Decode returns the document in an object of this folder. If the bytes are not what was
// stored, the error wraps store.ErrDamaged.
func (f Folder) Decode(key string, data []byte) (any, error) { return f.decode(key, data) }

func decodeAs[T any](key string, data []byte) (any, error) { return store.Decode[T](key, data) }

// decodeVersioned is for a document with a format, without which it has lost its content.
func decodeVersioned[T any](key string, data []byte) (any, error) {
	if err := CheckFormat(key, data); err != nil {
		return nil, err
	}
	return store.Decode[T](key, data)
}

// CheckFormat refuses what is no JSON object with a format. It decodes nothing else.
func CheckFormat(key string, data []byte) error {
	header, err := store.Decode[struct{ Format int }](key, data)
	if err == nil && header.Format == 0 {
		return store.Damaged(key, "it is empty")
	}
	return err
}

func decodeBlob(key string, data []byte) (any, error) {
	if fmt.Sprintf("%x", sha256.Sum256(data)) != OwnerOf(key) || !json.Valid(data) {
		return nil, store.Damaged(key, "its bytes do not match its hash")
	}
	return json.RawMessage(data), nil
}

func decodeGuard(key string, data []byte) (any, error) {
	guard, err := store.Decode[skills.Bundle](key, data)
	if err == nil && guard.Hash() != OwnerOf(key) {
		return nil, store.Damaged(key, "it does not match its hash")
	}
	return guard, err
}

// pushed is what a name under configs/ holds.
type pushed struct {
	Plan string `json:"plan"`
}
