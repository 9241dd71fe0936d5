package dataset

// List is a named set of instances.
type List struct {
	Name string `json:"name"`
	// Source says where the instances came from: a file, or how they were drawn.
	Source    string     `json:"source"`
	Instances []Instance `json:"instances"`
}
