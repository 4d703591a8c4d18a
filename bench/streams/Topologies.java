import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * The queries of kafka/queries.ts. Each message is parsed once, and only the numbers that the query needs go on, in
 * binary, through the topics and stores behind it.
 */
final class Topologies {
  static final String TOTALS = "totals";
  static final Serde<long[]> LONGS = Serdes.serdeFrom((topic, row) -> encode(row), (topic, bytes) -> decode(bytes));

  private static final long CATEGORY = 10;
  /** Far longer than it takes to fill the topics, so that every bid meets its auction, whichever is read first. */
  private static final JoinWindows WHOLE_INPUT = JoinWindows.ofTimeDifferenceWithNoGrace(Duration.ofDays(1));
  private static final ObjectMapper JSON =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  record Bid(long auction, long bidder, long price) {}

  record Auction(long id, long seller, long category) {}

  /** The store {@link #TOTALS} has the count, sum and maximum of each auction's prices. */
  static Topology aggregate(Progress progress) {
    StreamsBuilder builder = new StreamsBuilder();
    var prices =
        read(builder, "bid", Bid.class, progress).map((key, bid) -> KeyValue.pair(bid.auction, new long[] {bid.price}));
    shuffle(prices, progress)
        .groupByKey(Grouped.with(Serdes.Long(), LONGS))
        .aggregate(
            () -> new long[] {0, 0, Long.MIN_VALUE},
            (auction, bid, totals) -> new long[] {totals[0] + 1, totals[1] + bid[0], Math.max(totals[2], bid[0])},
            Materialized.<Long, long[], KeyValueStore<Bytes, byte[]>>as(TOTALS)
                .withKeySerde(Serdes.Long())
                .withValueSerde(LONGS));
    return builder.build();
  }

  /** A join of a stream with a table would drop each bid that is read before its auction. */
  static Topology join(Progress progress, String output) {
    StreamsBuilder builder = new StreamsBuilder();
    var bids =
        read(builder, "bid", Bid.class, progress)
            .map((key, bid) -> KeyValue.pair(bid.auction, new long[] {bid.bidder, bid.price}));
    var sellers =
        read(builder, "auction", Auction.class, progress)
            .filter((key, auction) -> auction.category == CATEGORY)
            .map((key, auction) -> KeyValue.pair(auction.id, new long[] {auction.seller}));
    shuffle(bids, progress)
        .join(
            shuffle(sellers, progress),
            (bid, seller) -> new long[] {bid[0], bid[1], seller[0]},
            WHOLE_INPUT,
            StreamJoined.with(Serdes.Long(), LONGS, LONGS))
        .to(output, Produced.with(Serdes.Long(), LONGS));
    return builder.build();
  }

  private static <T> KStream<byte[], T> read(StreamsBuilder builder, String topic, Class<T> type, Progress progress) {
    ObjectReader reader = JSON.readerFor(type);
    return builder.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
        .processValues(progress.<byte[], byte[]>afterInput())
        .mapValues(message -> Topologies.<T>parse(reader, message));
  }

  /** The messages have no keys, so the records of one auction meet only in a topic of the application's own. */
  private static KStream<Long, long[]> shuffle(KStream<Long, long[]> records, Progress progress) {
    return records
        .peek((key, row) -> progress.countSent())
        .repartition(Repartitioned.with(Serdes.Long(), LONGS))
        .processValues(progress.<Long, long[]>afterShuffle());
  }

  private static <T> T parse(ObjectReader reader, byte[] message) {
    try {
      return reader.readValue(message);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static byte[] encode(long[] row) {
    if (row == null) return null;
    ByteBuffer bytes = ByteBuffer.allocate(row.length * Long.BYTES);
    for (long value : row) bytes.putLong(value);
    return bytes.array();
  }

  private static long[] decode(byte[] bytes) {
    if (bytes == null) return null;
    long[] row = new long[bytes.length / Long.BYTES];
    ByteBuffer.wrap(bytes).asLongBuffer().get(row);
    return row;
  }
}
