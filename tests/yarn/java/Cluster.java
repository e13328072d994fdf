// SPDX-License-Identifier: Apache-2.0

package fpgalease.test;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * A ResourceManager, and a client of it that answers each line of JSON with one. NodeManagers are
 * processes of their own, so that they can have their own account and be killed.
 */
public final class Cluster {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final YarnConfiguration conf;
  private final YarnClient client = YarnClient.createYarnClient();
  private final Map<String, Master> masters = new HashMap<>();

  private Cluster(YarnConfiguration conf) {
    this.conf = conf;
    client.init(conf);
    client.start();
  }

  /** Serves until standard input ends. */
  public static void main(String[] arguments) throws Exception {
    try (MiniYARNCluster yarn = new MiniYARNCluster("fpgalease", 0, 1, 1)) {
      yarn.init(new YarnConfiguration());
      yarn.start();
      Cluster cluster = new Cluster(new YarnConfiguration());
      BufferedReader in =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        System.out.println(JSON.writeValueAsString(cluster.answer(JSON.readTree(line))));
      }
    }
  }

  private Object answer(JsonNode order) {
    try {
      return Collections.singletonMap("result", obey(order));
    } catch (Exception e) {
      e.printStackTrace();
      return Collections.singletonMap("error", e.toString());
    }
  }

  private Object obey(JsonNode order) throws Exception {
    String verb = order.get("verb").asText();
    if (verb.equals("node")) {
      return node(order.get("port").asInt());
    }
    String user = order.get("user").asText();
    if (!masters.containsKey(user)) {
      masters.put(user, new Master(conf, user));
    }
    return masters.get(user).obey(verb, order);
  }

  private JsonNode node(int port) throws Exception {
    for (NodeReport report : client.getNodeReports()) {
      if (report.getNodeId().getPort() == port) {
        ObjectNode node = JSON.createObjectNode()
            .put("state", report.getNodeState().name())
            .put("report", report.getHealthReport());
        ObjectNode resources = node.putObject("resources");
        for (ResourceInformation resource : report.getCapability().getResources()) {
          resources.put(resource.getName(), resource.getValue());
        }
        ObjectNode attributes = node.putObject("attributes");
        client.getNodeToAttributes(null).values().forEach(set -> set.forEach(attribute ->
            attributes.put(
                attribute.getAttributeKey().getAttributeName(), attribute.getAttributeValue())));
        return node;
      }
    }
    return null;
  }
}
