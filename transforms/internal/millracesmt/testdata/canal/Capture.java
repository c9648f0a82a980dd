import com.alibaba.fastjson2.*;
import com.alibaba.otter.canal.common.AbstractCanalLifeCycle;
import com.alibaba.otter.canal.parse.inbound.mysql.MysqlEventParser;
import com.alibaba.otter.canal.parse.index.MemoryLogPositionManager;
import com.alibaba.otter.canal.parse.support.AuthenticationInfo;
import com.alibaba.otter.canal.protocol.CanalEntry.*;
import com.alibaba.otter.canal.protocol.FlatMessage;
import com.alibaba.otter.canal.protocol.position.EntryPosition;
import com.alibaba.otter.canal.sink.CanalEventSink;
import java.net.InetSocketAddress;
import java.nio.file.*;
import java.util.*;

/**
 * Reads a binlog with Canal's parser, up to DROP DATABASE: Capture PORT USER PASSWORD FILE POSITION OUTPUT.
 * The module that fills in flat messages is not on Maven Central, so that step is done here.
 */
public class Capture extends AbstractCanalLifeCycle implements CanalEventSink<List<Entry>> {
    final List<String> lines = new ArrayList<>();
    Path output;

    public static void main(String[] args) throws Exception {
        Capture capture = new Capture();
        capture.output = Path.of(args[5]);
        MysqlEventParser parser = new MysqlEventParser();
        parser.setDestination("capture");
        parser.setSlaveId(4242);
        parser.setParallel(false);
        parser.setMasterInfo(new AuthenticationInfo(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), args[1], args[2]));
        parser.setMasterPosition(new EntryPosition(args[3], Long.parseLong(args[4])));
        MemoryLogPositionManager positions = new MemoryLogPositionManager();
        positions.start();
        parser.setLogPositionManager(positions);
        parser.setEventSink(capture);
        parser.start();
        Thread.sleep(90_000);
        System.exit(1);
    }

    public boolean sink(List<Entry> entries, InetSocketAddress from, String destination) {
        try {
            for (Entry entry : entries) {
                if (entry.getEntryType() != EntryType.ROWDATA) continue;
                RowChange change = RowChange.parseFrom(entry.getStoreValue());
                if (change.getSql().startsWith("DROP DATABASE")) {
                    Files.write(output, lines);
                    System.exit(0);
                }
                if (change.getIsDdl()) add(start(entry.getHeader(), change));
                for (RowData row : change.getRowDatasList()) add(fill(start(entry.getHeader(), change), row));
            }
        } catch (java.io.IOException e) {
            throw new IllegalStateException(e);
        }
        return true;
    }

    void add(FlatMessage message) {
        lines.add(JSON.toJSONString(message, JSONWriter.Feature.WriteNulls));
    }

    static FlatMessage start(Header header, RowChange change) {
        FlatMessage message = new FlatMessage(0);
        message.setDatabase(header.getSchemaName());
        message.setTable(header.getTableName());
        message.setEs(header.getExecuteTime());
        message.setTs(0L);
        message.setGtid(header.getGtid());
        message.setIsDdl(change.getIsDdl());
        message.setType(change.getEventType().name());
        message.setSql(change.getSql());
        return message;
    }

    static FlatMessage fill(FlatMessage message, RowData row) {
        Map<String, String> data = new LinkedHashMap<>(), old = new LinkedHashMap<>();
        message.setMysqlType(new LinkedHashMap<>());
        message.setSqlType(new LinkedHashMap<>());
        List<Column> columns = row.getAfterColumnsCount() > 0 ? row.getAfterColumnsList() : row.getBeforeColumnsList();
        for (Column column : columns) {
            data.put(column.getName(), text(column));
            message.getMysqlType().put(column.getName(), column.getMysqlType());
            message.getSqlType().put(column.getName(), column.getSqlType());
            if (column.getIsKey()) message.addPkName(column.getName());
            if (column.getUpdated() && row.getBeforeColumnsCount() > 0) old.put(column.getName(), text(row.getBeforeColumns(column.getIndex())));
        }
        message.setData(List.of(data));
        if (!old.isEmpty()) message.setOld(List.of(old));
        return message;
    }

    static String text(Column column) {
        return column.getIsNull() ? null : column.getValue();
    }

    public void interrupt() {}
}
