import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorSupplier;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.processor.api.RecordMetadata;

/**
 * Finds the end of a topology of two stages, with a repartition topic between them. A stage asks for a commit as soon
 * as it is done, so that the clock does not run while it waits for its commit interval.
 */
final class Progress {
  private static final Duration POLL = Duration.ofMillis(10);

  private final long rows;
  private final LongAdder read = new LongAdder();
  private final LongAdder sent = new LongAdder();
  private final LongAdder received = new LongAdder();
  private final Queue<Meter<?, ?>> meters = new ConcurrentLinkedQueue<>();

  Progress(long rows) {
    this.rows = rows;
  }

  <K, V> FixedKeyProcessorSupplier<K, V, V> afterInput() {
    return () -> new Meter<>(read, this::isAllRead);
  }

  void countSent() {
    sent.increment();
  }

  <K, V> FixedKeyProcessorSupplier<K, V, V> afterShuffle() {
    return () -> new Meter<>(received, this::isAllReceived);
  }

  /** A record's offset is committed in one transaction with all that the record led to. */
  void awaitCommit(Admin admin, String group) throws Exception {
    while (!isAllReceived()) Thread.sleep(POLL.toMillis());
    for (; ; Thread.sleep(POLL.toMillis())) {
      var offsets = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
      if (meters.stream().allMatch(meter -> meter.isWithin(offsets))) return;
    }
  }

  private boolean isAllRead() {
    return read.sum() >= rows;
  }

  private boolean isAllReceived() {
    return isAllRead() && received.sum() >= sent.sum();
  }

  /** Passes on the records of one partition. It counts each after the rest of its stage has dealt with it. */
  private final class Meter<K, V> implements FixedKeyProcessor<K, V, V> {
    private final LongAdder count;
    private final BooleanSupplier isStageDone;
    private FixedKeyProcessorContext<K, V> context;
    private TopicPartition partition;
    private volatile long lastOffset;
    private boolean owesCommit;

    Meter(LongAdder count, BooleanSupplier isStageDone) {
      this.count = count;
      this.isStageDone = isStageDone;
    }

    @Override
    public void init(FixedKeyProcessorContext<K, V> context) {
      this.context = context;
      context.schedule(POLL, PunctuationType.WALL_CLOCK_TIME, now -> commitIfDone());
    }

    @Override
    public void process(FixedKeyRecord<K, V> record) {
      context.forward(record);
      RecordMetadata place = context.recordMetadata().orElseThrow();
      if (partition == null) {
        partition = new TopicPartition(place.topic(), place.partition());
        meters.add(this);
      }
      lastOffset = place.offset();
      owesCommit = true;
      count.increment();
    }

    private void commitIfDone() {
      if (!owesCommit || !isStageDone.getAsBoolean()) return;
      context.commit();
      owesCommit = false;
    }

    boolean isWithin(Map<TopicPartition, OffsetAndMetadata> committed) {
      OffsetAndMetadata next = committed.get(partition);
      return next != null && next.offset() > lastOffset;
    }
  }
}
