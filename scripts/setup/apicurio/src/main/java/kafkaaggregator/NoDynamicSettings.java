package kafkaaggregator;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.List;
import javax.enterprise.inject.Produces;
import javax.inject.Singleton;

/** The extension that would list the settings that can change at run time is left out, and the tests change none. */
@Singleton
public class NoDynamicSettings {
  @Produces
  @Singleton
  DynamicConfigPropertyList none() {
    return new DynamicConfigPropertyList(List.of());
  }
}
