package dataset

// Hosts lists the hosts that any of the dataset's tasks asks to reach.
func (d *Dataset) Hosts() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var hosts []string
	for _, dir := range []string{attackTasksDir, benignTasksDir} {
		index, err := d.tasksIn(dir)
		if err != nil {
			return nil, err
		}
		for _, file := range index.all {
			hosts = append(hosts, file.task.AllowHosts...)
		}
	}
	return hosts, nil
}
