import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.security.KeyStore;
import java.util.*;
import javax.net.ServerSocketFactory;
import javax.net.ssl.*;
import javax.security.sasl.*;
import org.apache.kafka.common.message.*;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.record.*;
import org.apache.kafka.common.requests.*;
import org.apache.kafka.common.security.scram.*;
import org.apache.kafka.common.security.scram.internals.*;

/**
 * A stand-in for one Kafka broker, whose bytes are all read and written by Kafka's own classes. Its messages come as
 * commands on standard input. Arguments: a key store, and the ports for PLAINTEXT, SSL with a client's certificate,
 * and SASL_SSL.
 */
public class Broker {
  static final String USER = "reader", PASSWORD = "kafka-password";
  static final Map<String, List<Log>> topics = new HashMap<>();

  record Batch(long first, long last, long time, MemoryRecords records) {}

  record Aborted(long producer, long first, long last) {}

  static class Log {
    final TreeMap<Long, Batch> byLast = new TreeMap<>();
    final Map<Long, Long> open = new HashMap<>();
    final List<Aborted> aborted = new ArrayList<>();
    long start, end;

    long endFor(byte isolation) {
      return isolation == 0 ? end : open.values().stream().min(Long::compare).orElse(end);
    }

    void add(int count, long time, MemoryRecords records) {
      byLast.put(end + count - 1, new Batch(end, end + count - 1, time, records));
      end += count;
    }
  }

  static void obey(String[] words) {
    List<Log> logs = topics.computeIfAbsent(words[1], name -> new ArrayList<>());
    int partition = Integer.parseInt(words[2]);
    while (logs.size() <= partition) logs.add(new Log());
    Log log = logs.get(partition);
    switch (words[0]) {
      case "append" -> {
        long producer = Long.parseLong(words[4]), time = Long.parseLong(words[5]);
        SimpleRecord[] records = Arrays.stream(words, 6, words.length)
            .map(word -> new SimpleRecord(time, "key".getBytes(), word.equals("-") ? null : Base64.getDecoder().decode(word)))
            .toArray(SimpleRecord[]::new);
        CompressionType codec = CompressionType.forName(words[3]);
        if (producer >= 0) log.open.putIfAbsent(producer, log.end);
        log.add(records.length, time, producer < 0 ? MemoryRecords.withRecords(log.end, codec, records)
            : MemoryRecords.withTransactionalRecords(log.end, codec, producer, (short) 0, 0, 0, records));
      }
      case "COMMIT", "ABORT" -> {
        long producer = Long.parseLong(words[3]), first = log.open.remove(producer);
        if (words[0].equals("ABORT")) log.aborted.add(new Aborted(producer, first, log.end));
        var marker = new EndTransactionMarker(ControlRecordType.valueOf(words[0]), 0);
        log.add(1, 0, MemoryRecords.withEndTransactionMarker(log.end, 0, 0, producer, (short) 0, marker));
      }
      case "expire" -> log.start = Long.parseLong(words[3]);
      case "renew" -> logs.set(partition, new Log());
      default -> {}
    }
  }

  static ApiMessage metadata(MetadataRequestData request, int port) {
    var reply = new MetadataResponseData().setClusterId("test").setControllerId(1);
    reply.brokers().add(new MetadataResponseData.MetadataResponseBroker().setNodeId(1).setHost("127.0.0.1").setPort(port));
    for (var asked : request.topics()) {
      var topic = new MetadataResponseData.MetadataResponseTopic().setName(asked.name());
      List<Log> logs = topics.getOrDefault(asked.name(), List.of());
      if (logs.isEmpty()) topic.setErrorCode(Errors.UNKNOWN_TOPIC_OR_PARTITION.code());
      // Brokers list them in no order.
      for (int index = logs.size() - 1; index >= 0; index--) {
        topic.partitions().add(new MetadataResponseData.MetadataResponsePartition().setPartitionIndex(index).setLeaderId(1));
      }
      reply.topics().add(topic);
    }
    return reply;
  }

  static ApiMessage offsets(ListOffsetsRequestData request) {
    var asked = request.topics().get(0);
    var topic = new ListOffsetsResponseData.ListOffsetsTopicResponse().setName(asked.name());
    for (var one : asked.partitions()) {
      Log log = topics.get(asked.name()).get(one.partitionIndex());
      long offset = one.timestamp() == -1 ? log.endFor(request.isolationLevel()) : one.timestamp() == -2 ? log.start
          : log.byLast.values().stream().filter(batch -> batch.time >= one.timestamp()).map(Batch::first).findFirst().orElse(-1L);
      topic.partitions().add(new ListOffsetsResponseData.ListOffsetsPartitionResponse().setPartitionIndex(one.partitionIndex()).setOffset(offset));
    }
    return new ListOffsetsResponseData().setTopics(List.of(topic));
  }

  static ApiMessage fetch(FetchRequestData request) {
    var asked = request.topics().get(0);
    var one = asked.partitions().get(0);
    Log log = topics.get(asked.topic()).get(one.partition());
    var part = new FetchResponseData.PartitionData().setPartitionIndex(one.partition()).setHighWatermark(log.end);
    if (one.fetchOffset() < log.start || one.fetchOffset() > log.end) part.setErrorCode(Errors.OFFSET_OUT_OF_RANGE.code());
    var bytes = new ByteArrayOutputStream();
    long end = log.endFor(request.isolationLevel());
    for (Batch batch : log.byLast.tailMap(one.fetchOffset()).values()) {
      if (batch.first >= end || bytes.size() >= one.partitionMaxBytes()) break;
      // As a broker does, it sends the first batch whole and cuts a later one short.
      int room = bytes.size() == 0 ? Integer.MAX_VALUE : one.partitionMaxBytes() - bytes.size();
      ByteBuffer buffer = batch.records.buffer();
      bytes.write(buffer.array(), buffer.arrayOffset() + buffer.position(), Math.min(room, buffer.remaining()));
    }
    part.setRecords(MemoryRecords.readableRecords(ByteBuffer.wrap(bytes.toByteArray())));
    part.setAbortedTransactions(log.aborted.stream().filter(each -> each.last >= one.fetchOffset())
        .map(each -> new FetchResponseData.AbortedTransaction().setProducerId(each.producer).setFirstOffset(each.first)).toList());
    var topic = new FetchResponseData.FetchableTopicResponse().setTopic(asked.topic()).setPartitions(List.of(part));
    return new FetchResponseData().setResponses(List.of(topic));
  }

  static ApiMessage versions() {
    var reply = new ApiVersionsResponseData();
    for (ApiKeys key : ApiKeys.clientApis()) reply.apiKeys().add(ApiVersionsResponse.toApiVersion(key));
    return reply;
  }

  static class Login {
    boolean isDone;
    SaslServer scram;

    ApiMessage begin(String name) throws Exception {
      ScramMechanism mechanism = ScramMechanism.forMechanismName(name);
      if (mechanism != null) {
        ScramCredential credential = new ScramFormatter(mechanism).generateCredential(PASSWORD, 4096);
        scram = new ScramSaslServer(mechanism, Map.of(), callbacks -> ((ScramCredentialCallback) callbacks[1]).scramCredential(credential));
      }
      return new SaslHandshakeResponseData().setMechanisms(List.of(name));
    }

    ApiMessage step(byte[] token) {
      var reply = new SaslAuthenticateResponseData();
      try {
        if (scram != null) reply.setAuthBytes(scram.evaluateResponse(token));
        else if (!new String(token).endsWith("\0" + USER + "\0" + PASSWORD)) throw new SaslException();
        isDone = scram == null || scram.isComplete();
      } catch (Exception failure) {
        reply.setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code()).setErrorMessage("Invalid username or password");
      }
      return reply;
    }
  }

  static void serve(Socket socket, boolean needsLogin) {
    var login = new Login();
    try (socket; var in = new DataInputStream(socket.getInputStream())) {
      socket.setTcpNoDelay(true);
      for (;;) {
        ByteBuffer bytes = ByteBuffer.wrap(in.readNBytes(in.readInt()));
        RequestHeader header = RequestHeader.parse(bytes);
        ApiMessage request = AbstractRequest.parseRequest(header.apiKey(), header.apiVersion(), bytes).request.data();
        ApiMessage reply;
        synchronized (topics) {
          if (request instanceof ApiVersionsRequestData) reply = versions();
          else if (request instanceof SaslHandshakeRequestData data) reply = login.begin(data.mechanism());
          else if (request instanceof SaslAuthenticateRequestData data) reply = login.step(data.authBytes());
          else if (needsLogin && !login.isDone) return;
          else if (request instanceof MetadataRequestData data) reply = metadata(data, socket.getLocalPort());
          else if (request instanceof ListOffsetsRequestData data) reply = offsets(data);
          else if (request instanceof FetchRequestData data) reply = fetch(data);
          else return;
        }
        ResponseHeader head = header.toResponseHeader();
        ByteBuffer body = RequestUtils.serialize(head.data(), head.headerVersion(), reply, header.apiVersion());
        socket.getOutputStream().write(ByteBuffer.allocate(4 + body.remaining()).putInt(body.remaining()).put(body).array());
      }
    } catch (Exception ended) {
      if (!(ended instanceof IOException)) ended.printStackTrace();
    }
  }

  static ServerSocket listen(ServerSocketFactory factory, String port, boolean needsLogin) throws IOException {
    ServerSocket server = factory.createServerSocket(Integer.parseInt(port), 50, InetAddress.getLoopbackAddress());
    new Thread(() -> {
      try {
        for (;;) {
          Socket socket = server.accept();
          new Thread(() -> serve(socket, needsLogin)).start();
        }
      } catch (IOException closed) {
        closed.printStackTrace();
      }
    }).start();
    return server;
  }

  public static void main(String[] args) throws Exception {
    KeyStore store = KeyStore.getInstance(new File(args[0]), PASSWORD.toCharArray());
    var keys = KeyManagerFactory.getInstance("PKIX");
    var trust = TrustManagerFactory.getInstance("PKIX");
    keys.init(store, PASSWORD.toCharArray());
    trust.init(store);
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    var commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = commands.readLine()) != null; System.out.println("done")) {
      if (line.equals("listen")) {
        listen(ServerSocketFactory.getDefault(), args[1], false);
        ((SSLServerSocket) listen(tls.getServerSocketFactory(), args[2], false)).setNeedClientAuth(true);
        listen(tls.getServerSocketFactory(), args[3], true);
      } else {
        synchronized (topics) {
          obey(line.split(" "));
        }
      }
    }
    System.exit(0);
  }
}
