import org.apache.avro.generic.GenericRecord;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.avro.AvroParquetReader;

/** Prints each record of the given Parquet files as a line of JSON. */
public class PrintRecords {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            try (var reader = AvroParquetReader.<GenericRecord>builder(new Path(file)).build()) {
                for (GenericRecord record; (record = reader.read()) != null; ) {
                    System.out.println(record);
                }
            }
        }
    }
}
