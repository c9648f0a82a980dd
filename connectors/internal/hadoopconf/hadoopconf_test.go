package hadoopconf

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-cdc/millrace/connect"
)

func readText(t *testing.T, text string) (connect.Props, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(dir, "DIR", []string{"core-site.xml", "hive-site.xml"}, func(name string) bool {
		return name == "fs.oss.endpoint" || name == "fs.oss.accessKeySecret"
	})
}

func property(name, value string) string {
	return "<property>\r\n<name> " + name + " </name><value>\r\n  " + value + "\r\n</value><final>true</final></property>"
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	t.Setenv("OSS_SECRET", "a&b")
	got, err := readText(t, "\ufeff<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n<?xml-stylesheet type=\"text/xsl\" href=\"configuration.xsl\"?>"+
		"<!-- 注释 --><configuration>"+property("hadoop.tmp.dir", "/tmp/${user.name}")+property("region", "cn-hangzhou")+
		property("fs.oss.buffer.dir", "${hadoop.tmp.dir}/oss")+
		property("fs.oss.endpoint", "old")+property("fs.oss.endpoint", "oss-${region}.test")+
		property("fs.oss.accessKeySecret", "${env.OSS_SECRET}")+"</configuration>")
	if want := (connect.Props{"fs.oss.endpoint": "oss-cn-hangzhou.test", "fs.oss.accessKeySecret": "a&b"}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	for body, want := range map[string]string{
		property("fs.oss.accessKeySecret", "a&hunter2;"):                    "line 3",
		property("fs.oss.accessKeySecret", "${env.MILLRACE_UNSET}"):         "not set",
		property("fs.oss.endpoint", "${fs.oss.endpoint}${fs.oss.endpoint}"): "refers to itself",
		strings.Repeat(" ", maxFileBytes):                                   "more than",
	} {
		_, err := readText(t, "<configuration>"+body+"</configuration>")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
