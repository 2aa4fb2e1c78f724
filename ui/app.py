"""The script that Streamlit runs."""

from momentsearch.ui.search_page import show

show()
