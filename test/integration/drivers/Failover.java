import java.sql.*;

/** Prints the name of the node that each URL leads to. */
public class Failover {
  public static void main(String[] urls) throws Exception {
    for (String url : urls) {
      try (Connection db = DriverManager.getConnection(url);
          ResultSet node = db.createStatement().executeQuery("SELECT name FROM freshet.node")) {
        node.next();
        System.out.println(node.getString(1));
      }
    }
  }
}
