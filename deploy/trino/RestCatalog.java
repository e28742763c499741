import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;

/**
 * A REST catalog that Trino can write to, from the Iceberg library that comes with Trino. It is only for the example: it
 * has no logins, and forgets its tables when it stops. Its argument is a port on loopback.
 */
public class RestCatalog {
  static final InMemoryCatalog TABLES = new InMemoryCatalog();
  static final ObjectMapper JSON = new ObjectMapper()
      .setVisibility(PropertyAccessor.FIELD, Visibility.ANY)
      .setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE)
      .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  public static void main(String[] args) throws IOException {
    RESTSerializers.registerAll(JSON);
    TABLES.initialize("lake", Map.of());
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
    server.createContext("/v1/", RestCatalog::serve);
    server.start();
  }

  static void serve(HttpExchange call) throws IOException {
    int status = 200;
    Object reply;
    try {
      reply = answer(call);
    } catch (RuntimeException error) {
      String type = error.getClass().getSimpleName();
      status = type.startsWith("NoSuch") ? 404 : type.matches("AlreadyExists.*|CommitFailed.*") ? 409 : 400;
      reply = Map.of("error", Map.of("message", String.valueOf(error.getMessage()), "type", type, "code", status));
    }
    byte[] body = JSON.writeValueAsBytes(reply);
    call.getResponseHeaders().add("Content-Type", "application/json");
    call.sendResponseHeaders(status, body.length);
    call.getResponseBody().write(body);
    call.close();
  }

  static Object answer(HttpExchange call) throws IOException {
    String[] path = call.getRequestURI().getRawPath().substring("/v1/".length()).split("/");
    Namespace namespace = path.length > 1 ? RESTUtil.decodeNamespace(path[1]) : Namespace.empty();
    TableIdentifier table = path.length > 3 ? TableIdentifier.of(namespace, RESTUtil.decodeString(path[3])) : null;
    for (int name = 1; name < path.length; name += 2) path[name] = "*";
    String route = call.getRequestMethod() + " " + String.join("/", path);
    return switch (route) {
      case "GET config" -> Map.of("defaults", Map.of(), "overrides", Map.of());
      case "GET namespaces" -> CatalogHandlers.listNamespaces(TABLES, namespace);
      case "POST namespaces" -> CatalogHandlers.createNamespace(TABLES, body(call, CreateNamespaceRequest.class));
      case "GET namespaces/*" -> CatalogHandlers.loadNamespace(TABLES, namespace);
      case "GET namespaces/*/tables" -> CatalogHandlers.listTables(TABLES, namespace);
      case "POST namespaces/*/tables" -> {
        CreateTableRequest request = body(call, CreateTableRequest.class);
        yield request.stageCreate()
            ? CatalogHandlers.stageTableCreate(TABLES, namespace, request)
            : CatalogHandlers.createTable(TABLES, namespace, request);
      }
      case "GET namespaces/*/tables/*" -> CatalogHandlers.loadTable(TABLES, table);
      case "POST namespaces/*/tables/*" -> CatalogHandlers.updateTable(TABLES, table, body(call, UpdateTableRequest.class));
      case "DELETE namespaces/*/tables/*" -> Map.of("dropped", TABLES.dropTable(table, false));
      case "POST namespaces/*/tables/*/metrics" -> Map.of();
      default -> throw new UnsupportedOperationException(route + " is not served");
    };
  }

  static <T> T body(HttpExchange call, Class<T> type) throws IOException {
    return JSON.readValue(call.getRequestBody(), type);
  }
}
