package embedded

import (
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
)

const clusterName = "guardsmith"

func serverConfig(database *config.SQL, ports ports) *config.Config {
	const dataStore = "sqlite"
	services := map[string]config.Service{}
	for name, port := range ports.byService() {
		services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
	}
	frontend := loopbackAddress(ports.frontend)
	return &config.Config{
		Global: config.Global{
			Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: loopback},
			Metrics:    &metrics.Config{},
		},
		Persistence: config.Persistence{
			DefaultStore:     dataStore,
			VisibilityStore:  dataStore,
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{dataStore: {SQL: database}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            services,
		PublicClient:        config.PublicClient{HostPort: frontend},
	}
}

func staticHosts(ports ports) map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for name, port := range ports.byService() {
		hosts[name] = static.SingleLocalHost(loopbackAddress(port))
	}
	return hosts
}

// tuning suits a server with one user. A single partition and quicker polling of
// the transfer queue cut an activity's round trip to a quarter, and the version
// check would call home. A brief server cancels child workflows without a workflow of its own.
func tuning(brief bool) dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		dynamicconfig.TransferProcessorMaxPollRPS.Key():         500,
		dynamicconfig.EnableServerVersionCheck.Key():            false,
		dynamicconfig.EnableParentClosePolicyWorker.Key():       !brief,
	}
}
