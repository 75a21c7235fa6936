{# A Word table in APA style: rules above and below the heading and at the foot, and no others. #}
<w:tbl xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:tblPr>
<w:tblW w:w="{{ widths | sum }}" w:type="dxa"/>
<w:tblBorders><w:top w:val="single" w:sz="6"/><w:bottom w:val="single" w:sz="6"/></w:tblBorders>
<w:tblLayout w:type="fixed"/>
<w:tblCellMar><w:left w:w="50" w:type="dxa"/><w:right w:w="50" w:type="dxa"/></w:tblCellMar>
</w:tblPr>
<w:tblGrid>{% for width in widths %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
<w:tr><w:trPr><w:tblHeader/></w:trPr>
{% for column in columns %}
<w:tc><w:tcPr><w:tcW w:w="{{ widths[loop.index0] }}" w:type="dxa"/><w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr>
<w:p><w:pPr><w:pStyle w:val="{{ 'TableNumber' if column.numeric else 'TableName' }}"/><w:keepNext/></w:pPr>
{% for part in headings[loop.index0] %}<w:r>{% if loop.index is even %}<w:rPr><w:i/></w:rPr>{% endif %}<w:t xml:space="preserve">{{ part }}</w:t></w:r>{% endfor %}
</w:p></w:tc>
{% endfor %}
</w:tr>
{% for row in range(columns[0].cells | length) %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>
{% for column in columns %}
<w:tc><w:p><w:pPr><w:pStyle w:val="{{ 'TableNumber' if column.numeric else 'TableName' }}"/></w:pPr><w:r><w:t>{{ column.cells[row] }}</w:t></w:r></w:p></w:tc>
{% endfor %}
</w:tr>
{% endfor %}
</w:tbl>
