import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.sql.Connection;
import java.sql.DriverManager;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** Runs Hive 4's metastore with the tables for locks, which it does not create by itself. */
public class Metastore4 {
  public static void main(String[] args) throws Throwable {
    if (!Files.exists(Paths.get("derby"))) {
      String schema = new String(Files.readAllBytes(Paths.get("schema.sql")), StandardCharsets.UTF_8);
      schema = schema.substring(schema.indexOf("CREATE TABLE TXNS"), schema.indexOf("CREATE TABLE \"APP\".\"I_SCHEMA\""));
      String url = MetastoreConf.getVar(MetastoreConf.newMetastoreConf(), MetastoreConf.ConfVars.CONNECT_URL_KEY);
      try (Connection database = DriverManager.getConnection(url)) {
        for (String statement : schema.replaceAll("--.*", "").trim().split(";")) {
          database.createStatement().execute(statement);
        }
      }
    }
    HiveMetaStore.main(new String[] {"-p", args[0]});
  }
}
