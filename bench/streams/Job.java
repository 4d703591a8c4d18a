import java.io.BufferedOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.LongDeserializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.state.QueryableStoreTypes;

/**
 * Runs one query on Kafka Streams, over topics that hold ROWS messages in all.
 *
 * <pre>java Job (kafka-aggregate | kafka-join) ROWS SETTING=VALUE...</pre>
 *
 * <p>It prints {@code running} once every thread has its tasks, and {@code finished} once the whole result is
 * committed. Then come the result's rows, with tabs between their values, and {@code printed}. It stays until standard
 * input closes, so that the caller can read what the process used.
 */
public final class Job {
  private static final int OUTPUT_PARTITIONS = 4;
  private static final Duration POLL = Duration.ofMillis(100);

  public static void main(String[] args) throws Exception {
    // A restart would hide a failure inside a slow time.
    Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> fail(failure));
    Map<String, Object> settings = new HashMap<>(Map.of("rocksdb.config.setter", StoreMemory.class));
    for (int i = 2; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      settings.put(pair[0], pair[1]);
    }
    new Thread(() -> run(args[0], Long.parseLong(args[1]), settings)).start();
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }

  /** Returns nothing, and has a type so that it can stand for any handler. */
  private static <T> T fail(Throwable failure) {
    failure.printStackTrace();
    Runtime.getRuntime().halt(1);
    return null;
  }

  private static void run(String query, long rows, Map<String, Object> settings) {
    String application = (String) settings.get("application.id");
    String output = application + "-output";
    Map<String, Object> connection =
        Map.of("bootstrap.servers", settings.get("bootstrap.servers"), "enable.metrics.push", false);
    Progress progress = new Progress(rows);
    Topology topology =
        switch (query) {
          case "kafka-aggregate" -> Topologies.aggregate(progress);
          case "kafka-join" -> Topologies.join(progress, output);
          default -> throw new IllegalArgumentException("there is no query " + query);
        };
    boolean writesTopic = query.equals("kafka-join");

    try (Admin admin = Admin.create(connection)) {
      if (writesTopic) {
        admin.createTopics(List.of(new NewTopic(output, Optional.of(OUTPUT_PARTITIONS), Optional.empty()))).all().get();
      }
      KafkaStreams streams = start(topology, settings);
      System.out.println("running");
      progress.awaitCommit(admin, application);
      System.out.println("finished");

      PrintStream out = new PrintStream(new BufferedOutputStream(System.out));
      BiConsumer<Long, long[]> print = (key, values) -> out.println(line(key, values));
      if (writesTopic) readTopic(admin, connection, output, print);
      else readStore(streams, print);
      streams.close();
      // The next run finds the broker as this one did.
      var topics = admin.listTopics().names().get().stream().filter(name -> name.startsWith(application));
      admin.deleteTopics(topics.toList()).all().get();
      out.println("printed");
      out.flush();
    } catch (Exception failure) {
      fail(failure);
    }
  }

  private static KafkaStreams start(Topology topology, Map<String, Object> settings) throws InterruptedException {
    KafkaStreams streams = new KafkaStreams(topology, new StreamsConfig(settings));
    CountDownLatch running = new CountDownLatch(1);
    streams.setUncaughtExceptionHandler(Job::fail);
    streams.setStateListener(
        (state, before) -> {
          if (state == KafkaStreams.State.RUNNING) running.countDown();
        });
    streams.start();
    running.await();
    return streams;
  }

  private static void readStore(KafkaStreams streams, BiConsumer<Long, long[]> print) {
    var type = QueryableStoreTypes.<Long, long[]>keyValueStore();
    try (var entries = streams.store(StoreQueryParameters.fromNameAndType(Topologies.TOTALS, type)).all()) {
      entries.forEachRemaining(entry -> print.accept(entry.key, entry.value));
    }
  }

  private static void readTopic(
      Admin admin, Map<String, Object> connection, String topic, BiConsumer<Long, long[]> print) throws Exception {
    Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
    for (int i = 0; i < OUTPUT_PARTITIONS; i++) wanted.put(new TopicPartition(topic, i), OffsetSpec.latest());
    var ends = admin.listOffsets(wanted).all().get();
    Map<String, Object> settings = new HashMap<>(connection);
    settings.put("isolation.level", "read_committed");
    try (var consumer = new KafkaConsumer<>(settings, new LongDeserializer(), Topologies.LONGS.deserializer())) {
      consumer.assign(ends.keySet());
      consumer.seekToBeginning(ends.keySet());
      for (var end : ends.entrySet()) {
        while (consumer.position(end.getKey()) < end.getValue().offset()) {
          consumer.poll(POLL).forEach(record -> print.accept(record.key(), record.value()));
        }
      }
    }
  }

  private static String line(long key, long[] values) {
    StringBuilder line = new StringBuilder().append(key);
    Arrays.stream(values).forEach(value -> line.append('\t').append(value));
    return line.toString();
  }
}
