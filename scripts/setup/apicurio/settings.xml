<!-- Apicurio's POM names other repositories. Central has all that is needed, so none of them is asked. -->
<settings>
  <mirrors>
    <mirror>
      <id>nowhere</id>
      <mirrorOf>*,!central</mirrorOf>
      <url>file:///nonexistent</url>
    </mirror>
  </mirrors>
</settings>
