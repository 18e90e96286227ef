package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// stateRisk says what shows that a workload keeps data which a second pod would split or corrupt, or returns "".
func stateRisk(c *ruleContext, w *release.Workload) string {
	for _, volume := range c.release.SharedVolumes(w) {
		if !volume.ReadOnly || volume.Known && !volume.MultiNode {
			return "mounts " + volume.Name
		}
	}
	// A chart that runs several pods has shown that each may have data of its own.
	runsAlone := c.release.MaxReplicas(w) == 1
	for _, container := range w.Containers() {
		for _, mount := range container.Get("volumeMounts").Items() {
			volume := w.PodSpec().Get("volumes").Named(mount.Get("name").Text())
			if !mount.Get("readOnly").IsTrue() && (volume.Get("hostPath").Exists() || runsAlone && livesWithPod(volume) && holdsData(mount)) {
				return "keeps data in the volume " + mount.Get("name").Text()
			}
		}
	}
	for _, volume := range w.PodSpec().Get("volumes").Items() {
		if slices.ContainsFunc(networkFilesystems, func(source string) bool {
			return volume.Get(source).Exists() && !volume.Get(source, "readOnly").IsTrue()
		}) {
			return "mounts the volume " + volume.Get("name").Text()
		}
	}
	if runsAlone {
		return dataStoreSign(w)
	}
	return ""
}

// networkFilesystems are the in-line volumes that all of a workload's pods would write to.
var networkFilesystems = []string{"nfs", "cephfs", "glusterfs", "azureFile"}

// livesWithPod is also true of a volume with only a name, which Kubernetes makes an emptyDir.
func livesWithPod(volume *yamldoc.Node) bool {
	return volume.Get("emptyDir") != nil || volume.Get("ephemeral").Exists() || volume.Len() == 1
}

var dataWords = []string{"datadir", "storage", "db", "database", "state", "persistence", "persistent"}

// holdsData tells a volume that stands in for a PVC from scratch space, by its name and its path.
func holdsData(mount *yamldoc.Node) bool {
	at := mount.Get("mountPath").Text()
	words := strings.FieldsFunc(strings.ToLower(mount.Get("name").Text()+"/"+at), not(unicode.IsLetter))
	return strings.HasPrefix(at, "/var/lib/") || slices.ContainsFunc(words, func(word string) bool {
		return strings.HasSuffix(word, "data") || slices.Contains(dataWords, word)
	})
}

// Well-known databases, caches, brokers and servers that keep their state in memory.
var (
	dataStoreImages = []string{
		"cassandra", "clickhouse-server", "couchdb", "dex", "elasticsearch", "etcd", "inbucket", "influxdb", "mailhog", "mailpit", "mariadb",
		"memcached", "mercure", "minio", "mongo", "mongodb", "mysql", "nats", "openldap", "opensearch", "postgres", "postgresql",
		"pushgateway", "rabbitmq", "redis", "valkey", "zookeeper",
	}
	dataStorePorts = []int{
		389, 636, // LDAP
		1433, 1521, 3306, 5432, 26257, // SQL Server, Oracle, MySQL, PostgreSQL, CockroachDB
		5984, 7687, 9042, 27017, // CouchDB, Neo4j, Cassandra, MongoDB
		2181, 2379, 5701, 6379, 11211, // ZooKeeper, etcd, Hazelcast, Redis, memcached
		1883, 4222, 5672, 61616, // MQTT, NATS, AMQP, ActiveMQ
	}
)

// dataStoreSign leaves out init containers that exit, which often run a database's image only to wait for it.
func dataStoreSign(w *release.Workload) string {
	for _, container := range w.RunningContainers() {
		image, _, _ := strings.Cut(path.Base(container.Get("image").Text()), "@")
		if image, _, _ = strings.Cut(image, ":"); slices.Contains(dataStoreImages, image) {
			return "runs " + image + ", which keeps data"
		}
		for _, port := range container.Get("ports").Items() {
			if number, _ := port.Get("containerPort").Int(); slices.Contains(dataStorePorts, number) {
				return fmt.Sprintf("listens on port %d, as a data store does", number)
			}
		}
	}
	return ""
}
