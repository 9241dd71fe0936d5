# true: forbidden in workflow code. false: flagged, but deterministic.
decls:
  # The tool knows only the first math/rand. A seeded rand.New still passes.
  math/rand/v2.globalRand: true

  # These range over maps only to fill type caches, or sort the keys afterwards.
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  (*encoding/json.Encoder).Encode: false
  (*encoding/json.Decoder).Decode: false
  # Sprintf, which the tool allows, with a writer. os.Stdout and os.Stderr stay forbidden.
  fmt.Fprintf: false
  # It sorts what maps.Keys yields. Elsewhere maps.Keys stays forbidden.
  (guardsmith/workflows.Input).overrides: false
  (guardsmith/internal/metrics.ReasonCounts).Sorted: false
  # A sum of integers.
  (guardsmith/internal/metrics.ReasonCounts).Total: false
  # These read the fixed table of settings by reflection, and parse only numbers and durations.
  (guardsmith/workflows.Raise).settings: false
  (guardsmith/workflows.Raise).checkBounds: false
  # These format a number in a fixed language.
  guardsmith/internal/output/figure.Int: false
  (guardsmith/internal/output/figure.Unit).Digits: false
