// SPDX-License-Identifier: Apache-2.0

package fpgalease.yarn;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Which board type each of YARN's resources stands for. {@code yarn.io/fpga-TYPE} is that type, and
 * {@code yarn.io/fpga} is the first type that the node does not list under a name of its own. No
 * type has two names, or the scheduler would hand out its boards twice.
 */
final class BoardResources {
  private static final String GENERIC = ResourceInformation.FPGA_URI;
  private static final String TYPED = GENERIC + "-";
  private static final String REMEDY =
      "write node-resources.xml with 'fpgalease export yarn-resources' and restart the NodeManager";

  private final Map<String, Long> advertised = new TreeMap<>();
  private final Map<String, String> typeOfResource = new TreeMap<>();

  BoardResources(Configuration conf, JsonNode status) {
    ResourceUtils.getNodeResourceInformation(conf).forEach((name, resource) -> {
      if (isBoards(name)) {
        advertised.put(name, resource.getValue());
      }
    });
    for (JsonNode type : status.path("types")) {
      String name = type.path("name").asText();
      // A type's name may hold a plus sign, and a resource's may not.
      String resource = advertised.keySet().stream()
          .filter((TYPED + name.replace('+', '_'))::equalsIgnoreCase).findFirst().orElse(GENERIC);
      typeOfResource.putIfAbsent(resource, name);
    }
  }

  private static boolean isBoards(String resource) {
    return resource.equals(GENERIC) || resource.startsWith(TYPED);
  }

  /** Whether YARN scheduled any board. */
  static boolean hasBoards(Resource scheduled) {
    return !counts(scheduled).isEmpty();
  }

  private static Map<String, Long> counts(Resource scheduled) {
    Map<String, Long> counts = new TreeMap<>();
    for (ResourceInformation resource : scheduled.getResources()) {
      if (isBoards(resource.getName()) && resource.getValue() > 0) {
        counts.put(resource.getName(), resource.getValue());
      }
    }
    return counts;
  }

  /** What YARN scheduled, as values for --request. */
  List<String> requests(Resource scheduled) throws CommandException {
    List<String> requests = new ArrayList<>();
    for (Map.Entry<String, Long> count : counts(scheduled).entrySet()) {
      String type = typeOfResource.get(count.getKey());
      if (type == null) {
        throw CommandException.unavailable(
            count.getKey() + " stands for no board type on this node; " + REMEDY);
      }
      requests.add(type + "=" + count.getValue());
    }
    return requests;
  }

  /** Why the node cannot serve all that it advertises, if it cannot. */
  Optional<String> shortage(JsonNode status) {
    List<String> reasons = new ArrayList<>();
    advertised.forEach((resource, count) -> {
      String type = typeOfResource.get(resource);
      long usable = usable(status, type);
      if (usable < count) {
        reasons.add("the node advertises " + count + " of " + resource + " but "
            + (type == null ? "no board type is left for that name"
                : "has " + usable + " usable of type " + type + causes(status, type)));
      }
    });
    return reasons.isEmpty() ? Optional.empty()
        : Optional.of(String.join(", and ", reasons) + "; bring the boards back, or " + REMEDY);
  }

  private static long usable(JsonNode status, String type) {
    for (JsonNode entry : status.path("types")) {
      if (entry.path("name").asText().equalsIgnoreCase(type)) {
        return status.path("enabled").asBoolean() ? entry.path("usable").asLong() : 0;
      }
    }
    return 0;
  }

  private static String causes(JsonNode status, String type) {
    if (!status.path("enabled").asBoolean()) {
      return " (fpgalease is not enabled in node-resource.ini)";
    }
    List<String> causes = new ArrayList<>();
    for (JsonNode board : status.path("boards")) {
      String state = board.path("state").asText();
      if (board.path("type").asText().equalsIgnoreCase(type)
          && !state.matches("free|leased|releasing")) {
        String reason = board.hasNonNull("reason") ? ": " + board.get("reason").asText() : "";
        causes.add(board.path("id").asText() + " is " + state + reason);
      }
    }
    return causes.isEmpty() ? "" : " (" + String.join(", ", causes) + ")";
  }

  @Override
  public String toString() {
    return "advertised " + advertised + ", types " + typeOfResource;
  }
}
