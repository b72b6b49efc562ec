<?xml version="1.0" encoding="UTF-8"?>
<members>
  <member tier="silver"><contact><email>klara.cedar@example.com</email></contact><points>760</points></member>
  <member tier="gold"><contact><email>marta.pine@example.org</email></contact><points>2250</points></member>
  <member tier="silver"><contact><email>ida.reed@example.net</email></contact><points>1200</points></member>
  <member tier="silver"><contact><email>simon.juniper@example.org</email></contact><points>1380</points></member>
  <member tier="silver"><contact><email>klara.willow@example.com</email></contact><points>740</points></member>
  <member tier="silver"><contact><email>david.alder@example.net</email></contact><points>620</points></member>
  <member tier="silver"><contact><email>rosa.heath@example.org</email></contact><points>530</points></member>
  <member tier="gold"><contact><email>klara.sage@example.org</email></contact><points>2180</points></member>
  <member tier="silver"><contact><email>ben.oak@example.com</email></contact><points>370</points></member>
  <member tier="gold"><contact><email>felix.reed@example.net</email></contact><points>2270</points></member>
  <member tier="gold"><contact><email>viktor.thorn@example.com</email></contact><points>2240</points></member>
  <member tier="gold"><contact><email>ben.lake@example.com</email></contact><points>1820</points></member>
  <member tier="silver"><contact><email>olga.vale@example.com</email></contact><points>690</points></member>
  <member tier="silver"><contact><email>nils.oak@example.com</email></contact><points>1400</points></member>
</members>
