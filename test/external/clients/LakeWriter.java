import java.nio.file.Files;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;

/**
 * Changes a table at random with Iceberg's own library, as Flink's upserts do, and prints each snapshot's id with the
 * serial numbers of the rows that it must have. Its arguments are the catalog, the table's location, a seed, and a
 * folder for the files, which the caller uploads.
 */
public class LakeWriter {
  record Row(Record values, int specId, String path, long position) {}

  static final String[] REGIONS = {"north", "south", null};
  static final String[][] KEYS = {{"id"}, {"id", "tag"}, {"tag"}, {"seen"}};
  static final OffsetDateTime CLOCKS_GO_BACK = OffsetDateTime.of(2024, 10, 27, 0, 0, 0, 0, ZoneOffset.UTC);
  static Table table;
  static Random random;
  static List<Row> live = new ArrayList<>();
  static long serial = 0;

  public static void main(String[] args) throws Exception {
    java.util.logging.LogManager.getLogManager().reset();
    RESTCatalog catalog = new RESTCatalog();
    catalog.initialize("lake", Map.of("uri", args[0], "io-impl", InMemoryFileIO.class.getName()));
    random = new Random(Long.parseLong(args[2]));
    Schema schema = new Schema(
        Types.NestedField.required(1, "serial", Types.LongType.get()),
        Types.NestedField.required(2, "id", Types.IntegerType.get()),
        Types.NestedField.optional(3, "tag", Types.StringType.get()),
        Types.NestedField.optional(4, "region", Types.StringType.get()),
        Types.NestedField.optional(5, "seen", Types.TimestampType.withZone()));
    table = catalog.buildTable(TableIdentifier.of("d", "upserts"), schema)
        .withPartitionSpec(PartitionSpec.builderFor(schema).identity("region").build())
        .withLocation(args[1])
        .withProperties(Map.of("format-version", "2", "write.parquet.compression-codec", "gzip",
            "write.parquet.row-group-size-bytes", "1", "commit.manifest.min-count-to-merge", "4"))
        .create();

    List<Row> early = null;
    long earlyId = 0;
    for (int round = 0; round < 16; round++) {
      if (round == 4) table.updateSchema().updateColumn("id", Types.LongType.get()).commit();
      if (round == 8) table.updateSpec().removeField("region").commit();
      if (round == 11) {
        table.manageSnapshots().createTag("late", table.currentSnapshot().snapshotId()).rollbackTo(earlyId).commit();
        live = early;
      }
      if (round == 14) table.updateSchema().deleteColumn("tag").commit();
      change(round);
      if (round == 9) {
        early = new ArrayList<>(live);
        earlyId = table.currentSnapshot().snapshotId();
      }
      System.out.println(table.currentSnapshot().snapshotId() + " " + live.stream().map(row -> (Long) row.values.getField("serial")).sorted().toList());
    }

    var files = InMemoryFileIO.class.getDeclaredField("inMemoryFiles");
    files.setAccessible(true);
    for (var file : ((Map<?, ?>) files.get(table.io())).entrySet()) {
      Path path = Path.of(args[3] + file.getKey().toString().substring(args[1].length()));
      Files.createDirectories(path.getParent());
      Files.write(path, (byte[]) file.getValue());
    }
    catalog.close();
  }

  static OutputFile newFile() {
    return table.io().newOutputFile(table.location() + "/data/" + UUID.randomUUID() + ".parquet");
  }

  static Record randomRow(String region) {
    Record row = GenericRecord.create(table.schema());
    int id = random.nextInt(300);
    row.setField("serial", serial++);
    row.setField("id", table.schema().findType("id") == Types.IntegerType.get() ? (Object) id : (Object) (long) id);
    if (table.schema().findField("tag") != null) row.setField("tag", random.nextInt(9) == 0 ? null : "t" + random.nextInt(60));
    row.setField("region", region);
    row.setField("seen", CLOCKS_GO_BACK.plusMinutes(random.nextInt(120)));
    return row;
  }

  static Record partitionOf(PartitionSpec spec, Object region) {
    Record partition = GenericRecord.create(spec.partitionType());
    if (spec.isPartitioned()) partition.set(0, region);
    return partition;
  }

  static boolean agree(Record left, Record right, String[] keys) {
    for (String key : keys) {
      if (!Objects.equals(Objects.toString(left.getField(key), null), Objects.toString(right.getField(key), null))) return false;
    }
    return true;
  }

  /** Equality deletes spare the rows of their own commit, and position deletes do not. */
  static void change(int round) throws Exception {
    RowDelta delta = table.newRowDelta();
    PartitionSpec spec = table.spec();
    String region = REGIONS[round % REGIONS.length];
    String[] keys = KEYS[round < 14 ? round % KEYS.length : 0];
    Schema compared = table.schema().select(keys);
    EqualityDeleteWriter<Record> equal = Parquet.writeDeletes(newFile()).forTable(table).rowSchema(compared)
        .withPartition(partitionOf(spec, region)).createWriterFunc(GenericParquetWriter::buildWriter)
        .equalityFieldIds(compared.columns().stream().map(Types.NestedField::fieldId).toList()).buildEqualityWriter();
    try (equal) {
      for (int count = 0; count < 12; count++) {
        Record model = randomRow(region);
        Record key = GenericRecord.create(compared);
        for (String name : keys) key.setField(name, model.getField(name));
        equal.write(key);
        live.removeIf(row -> agree(row.values, key, keys) && (spec.isUnpartitioned()
            || row.specId == spec.specId() && Objects.equals(row.values.getField("region"), region)));
      }
    }
    delta.addDeletes(equal.toDeleteFile());

    OutputFile output = newFile();
    DataWriter<Record> data = Parquet.writeData(output).forTable(table).withPartition(partitionOf(spec, region))
        .createWriterFunc(GenericParquetWriter::buildWriter).build();
    try (data) {
      for (long position = 0; position < 250; position++) {
        Record row = randomRow(region);
        data.write(row);
        live.add(new Row(row, spec.specId(), output.location(), position));
      }
    }
    DataFile file = data.toDataFile();
    delta.addRows(file);

    PositionDeleteWriter<Record> placed = Parquet.writeDeletes(newFile()).withSpec(spec).setAll(table.properties())
        .withPartition(partitionOf(spec, region)).buildPositionWriter();
    List<Row> doomed = live.stream()
        .filter(row -> row.specId == spec.specId() && (spec.isUnpartitioned() || Objects.equals(row.values.getField("region"), region)))
        .filter(row -> random.nextInt(15) == 0)
        .sorted((left, right) -> left.path.compareTo(right.path)).toList();
    try (placed) {
      for (Row row : doomed) placed.write(PositionDelete.<Record>create().set(row.path, row.position, null));
    }
    live.removeAll(doomed);
    delta.addDeletes(placed.toDeleteFile()).commit();
  }
}
