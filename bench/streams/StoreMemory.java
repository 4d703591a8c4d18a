import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.WriteBufferManager;

/** Has all RocksDB stores share the bytes in the property {@code rocksdb.bytes}, up to half of them for writes. */
public final class StoreMemory implements RocksDBConfigSetter {
  private static final long BYTES = Long.getLong("rocksdb.bytes");
  private static final long WRITE_BUFFER_BYTES = 64 << 20;
  private static final Cache BLOCKS = new LRUCache(BYTES);
  private static final WriteBufferManager WRITES = new WriteBufferManager(BYTES / 2, BLOCKS);

  @Override
  public void setConfig(String store, Options options, Map<String, Object> settings) {
    options.setTableFormatConfig(((BlockBasedTableConfig) options.tableFormatConfig()).setBlockCache(BLOCKS));
    options.setWriteBufferManager(WRITES);
    options.setWriteBufferSize(WRITE_BUFFER_BYTES);
  }

  /** What the stores share lasts as long as the process. */
  @Override
  public void close(String store, Options options) {}
}
